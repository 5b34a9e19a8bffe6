"""The workload of every kind that comes down to calling a Python function."""

import sys
import threading
import time
from collections.abc import Callable, Sequence

from benchgate.authoring import Timed
from benchgate.authoring.prepared import ready_to_time
from benchgate.harness import devices
from benchgate.harness.processes import has_children
from benchgate.harness.profiling import dynamo
from benchgate.harness.timing.collector import thaw_on_request
from benchgate.harness.timing.cpu_clock import CpuClock, RunQueue, pin
from benchgate.harness.timing.doubts import FirstCall
from benchgate.harness.timing.gpu.clock import GpuClock
from benchgate.harness.timing.heap import fill_small_bins
from benchgate.harness.timing.memory import HostMemory, KeptMemory
from benchgate.harness.timing.steady import Block, Steady, find_steady, is_slowing
from benchgate.harness.timing.turns import works_in_background
from benchgate.harness.workload import Plan, Reading
from benchgate.records.case import Case
from benchgate.records.metric import RECOMPILES

_PILOT_SECONDS = 0.3
_LONGEST_PILOT_SECONDS = 3.0
_BLOCK_SECONDS = 0.0005
_SINGLE_CALLS = 8
_LEAST_WARMUP_SECONDS = 0.002
_GPU_WARMUP_SECONDS = 0.5
"""A card that has been idle runs at burst clocks, until its power and heat catch up."""
_MEMORY_CALLS = 3
_NO_KERNELS = "the profiler sees no kernels here, so work on other streams would go unnoticed"
_OTHER_STREAM = (
    "it runs work on another stream, which device_time misses; have that stream wait for the "
    "current one first, and the current one wait for it last"
)
_COMPILE_SECONDS = 0.005
"""A block that is quicker than this held no compile."""
_RECOMPILING = (
    "Dynamo was still recompiling after warm-up, so its time may be that of compiling; give it a "
    "longer warmup, or call it more often in set-up"
)
_KEEPS = f"each call keeps more memory, so peak_memory is that of its first {_MEMORY_CALLS} calls"


class TimedCall:
    _clock: CpuClock | GpuClock

    def __init__(
        self,
        case: Case,
        call: Callable[[], object],
        memory: HostMemory,
        rates: dict[str, float],
        least_warmup: float = 0.0,
    ) -> None:
        self._case = case
        self.call = call
        self._technique: str | None = None
        self._shares_core = False
        self._memory = memory
        self._peak: list[Reading] = []
        self.first_call_seconds = 0.0
        self._rates = rates
        self._least_warmup = least_warmup
        self._last_recompile = 0
        """How many of the pilot's timed calls had been made when Dynamo last recompiled."""
        self.seconds = 0.0
        """The latest time of a call, for a kind that must tell the benchmark one."""
        thaw_on_request()

    def pilot(self, cores: Sequence[int]) -> Plan:
        first = FirstCall(self.call)
        fill_small_bins()
        gpu = self._case.needs_gpu or devices.gpu_in_use()
        device_timed = gpu and devices.has_device_time(self._case)
        self._clock = self._new_clock(gpu)
        if not gpu:
            self.pin(cores)
        self._run(calls=0, seconds=self._least_warmup)
        others = time.process_time() - time.thread_time()
        kept = KeptMemory()
        steady, slowing = self._run_until_steady(kept)
        others = time.process_time() - time.thread_time() - others
        doubts, habits = first.compare(steady.seconds, slowing)
        warnings = [] if steady.settled else ["it was still getting faster when warm-up ended"]
        warnings += [_RECOMPILING] * (self._last_recompile > steady.warmup_calls)
        details = {}
        if device_timed and isinstance(self._clock, GpuClock):
            behind = self._clock.leaves_work_behind()
            doubts += (_OTHER_STREAM,) * bool(behind)
            warnings += [_NO_KERNELS] * (behind is None)
            details["peak_bytes_per_second"] = self._clock.peak_bandwidth()
            self._technique = self._clock.choose_technique()
        habits["helped"] = others > 0.2 * _PILOT_SECONDS or has_children()
        if kept_bytes := kept.bytes_a_call():
            warnings.append(_KEEPS)
        return Plan(
            seconds=steady.seconds,
            warmup_calls=steady.warmup_calls,
            warmup_seconds=steady.warmup_seconds,
            background=works_in_background(),
            shares_gil=threading.active_count() > 1 and others > 0.01 * _PILOT_SECONDS,
            gpu=gpu,
            technique=self._technique,
            rates=self._rates,
            output=first.output,
            inputs=first.inputs,
            kept_bytes=kept_bytes,
            memory_calls=_MEMORY_CALLS if kept_bytes else None,
            warnings=tuple(warnings),
            doubts=doubts,
            habits=habits,
            gpus=devices.gpus_in_use(),
            details=details,
            prepared=isinstance(self.call, Timed),
        )

    def warm(self, plan: Plan) -> None:
        fill_small_bins()
        first = ready_to_time(self.call)
        started = time.perf_counter()
        first()
        del first
        self.seconds = self.first_call_seconds = time.perf_counter() - started
        fill_small_bins()  # Again, as the first call's lasting allocations drain the bins.
        self._clock = self._new_clock(plan.gpu, plan.background)
        if plan.memory_calls:
            self._clock.wall(plan.memory_calls - 1)
            self._peak = self._memory.readings()
        self._run(calls=0, seconds=self._least_warmup)
        self._shares_core = plan.shares_core
        # A long call is warmed up by count alone, as a time would round up to a call too many.
        seconds = 0 if plan.shares_core else max(plan.warmup_seconds, _LEAST_WARMUP_SECONDS)
        if plan.gpu:
            _end_compile_workers()
        self._run(plan.warmup_calls, max(seconds, _GPU_WARMUP_SECONDS * plan.gpu))
        if isinstance(self._clock, GpuClock) and plan.technique:
            self._clock.use_technique(plan.technique)
            self._technique = plan.technique

    def sample(self, loops: int) -> list[Reading]:
        if self._shares_core and isinstance(self._clock, CpuClock):
            return [self._clock.own(loops)]
        readings = [self._clock.wall(loops)]
        if self._technique and isinstance(self._clock, GpuClock):
            readings += self._clock.device_time(loops)
        return readings

    def finish(self) -> list[Reading]:
        readings = self._peak or self._memory.readings()
        if self._technique and isinstance(self._clock, GpuClock):
            readings.append(self._clock.peak_memory())
        return readings

    def pin(self, cores: Sequence[int]) -> None:
        pin(cores)

    def _new_clock(self, gpu: bool, background: bool = False) -> CpuClock | GpuClock:
        """Return the clock. A workload that is no plain loop in Python overrides this."""
        if gpu:
            return GpuClock(self.call, cold=not self._case.warm_cache)
        return CpuClock(self.call, background)

    def _run(self, calls: int, seconds: float) -> None:
        """Run for at least so many calls and so many seconds: warm-up can depend on either."""
        end = time.perf_counter() + seconds
        loops = 1
        while calls > 0 or time.perf_counter() < end:
            calls -= loops
            loops = _next_loops(loops, self._cost(loops))

    def _cost(self, loops: int) -> float:
        """Make some calls, and return the seconds that each took, with any untimed step."""
        started = time.perf_counter()
        self.seconds = self._clock.wall(loops).value
        whole = (time.perf_counter() - started) / loops
        return whole if isinstance(self.call, Timed) else self.seconds

    def _run_until_steady(self, kept: KeptMemory) -> tuple[Steady, bool]:
        """Also return whether calls keep getting slower, which takes a second look to believe."""
        blocks: list[Block] = []
        loops, next_look, was_slowing = 1, _PILOT_SECONDS, False
        # A call that has helpers may wait for a core that they hold, which is its own cost.
        alone = threading.active_count() == 1 and not has_children()
        recompiles = dynamo.counts()[RECOMPILES.name]
        queue, started, after = RunQueue(), time.perf_counter(), _pace()
        while True:
            before, waited, seconds = after, queue.seconds(), self._cost(loops)
            queued, after = (queue.seconds() - waited) / loops, _pace()
            if not alone or queued >= seconds:  # So long a wait came before or after the calls.
                queued = 0.0
            blocks.append(Block(loops, seconds, before + after, queued))
            if loops * seconds > _COMPILE_SECONDS:
                earlier, recompiles = recompiles, dynamo.counts()[RECOMPILES.name]
                if recompiles > earlier:
                    self._last_recompile = sum(block.loops for block in blocks)
            elapsed = time.perf_counter() - started
            if len(blocks) >= _SINGLE_CALLS:
                loops = _next_loops(loops, seconds)
            if kept.mark_count < 3 and elapsed >= (kept.mark_count + 1) * _PILOT_SECONDS / 3:
                kept.mark(sum(block.loops for block in blocks))
            if elapsed >= next_look and _has_seen_first_calls(blocks):
                steady, slowing = find_steady(blocks), is_slowing(blocks)
                if slowing and not was_slowing:
                    next_look, was_slowing = elapsed * 2.5, True
                elif steady.settled or elapsed >= _LONGEST_PILOT_SECONDS:
                    return steady, slowing
                else:
                    next_look = elapsed * 1.3


def _has_seen_first_calls(blocks: Sequence[Block]) -> bool:
    """Return whether a pilot may end. Waits for a core do not count, or load would cut it short."""
    if len(blocks) >= _SINGLE_CALLS:
        return True
    return len(blocks) >= 3 and sum(b.seconds - b.queued for b in blocks) >= _PILOT_SECONDS


def _end_compile_workers() -> None:
    """End Inductor's pool of processes, which would still be starting while samples are taken."""
    if compiling := sys.modules.get("torch._inductor.async_compile"):
        compiling.shutdown_compile_workers()


def _pace() -> float:
    """Time a fixed piece of work, which shows how fast the machine is just now."""
    start = time.perf_counter()
    for _ in range(1000):
        pass
    return time.perf_counter() - start


def _next_loops(loops: int, seconds: float) -> int:
    """Return the calls for the next block: about half a millisecond's, growing fourfold at most."""
    return max(1, min(4 * loops, round(_BLOCK_SECONDS / max(seconds, 1e-9))))
