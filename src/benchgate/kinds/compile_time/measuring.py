"""Counting one benchmark's iterations, or timing its first, from empty compiler caches."""

import contextlib
import dataclasses
import gc
import importlib
import tempfile
from collections.abc import Collection, Iterator
from unittest import mock

import torch
import torch._dynamo.config
import torch._dynamo.utils
import torch._functorch.config
import torch._inductor.config
import torch._inductor.utils

from benchgate.harness.counting.calls import UncountableError
from benchgate.harness.devices import gpu_in_use
from benchgate.harness.timing.cpu_clock import CpuClock
from benchgate.harness.workload import Count, Counter, Reading
from benchgate.kinds.compile_time.benchmark import Benchmark, describe, name_of
from benchgate.records.metric import COMPILE_INSTRUCTIONS, WORK_INSTRUCTIONS

_FLAG = "record_compile_time_instruction_count"
_HOOK = "_instruction_counter"


def time_cold(benchmark: Benchmark) -> Reading:
    """Time one call of ``_work``, with the compiler's caches empty."""

    def work() -> None:
        benchmark._work()
        _synchronize()

    with _empty_caches():
        benchmark._prepare_once()
        with _empty_caches():  # Again, as the set-up may have compiled the same thing.
            benchmark._prepare()
            _synchronize()
            gc.collect()
            # Do not mark waiting for a core as a disturbance: its own compilers are using it.
            reading = CpuClock(work, background=True).wall(1)
    return dataclasses.replace(reading, method="wall, cold caches")


def count_iterations(
    benchmark: Benchmark, metrics: Collection[str], iterations: int, counter: Counter
) -> dict[str, Count]:
    """Return each metric's least count over the iterations.

    The compile step is counted first. Counts drift as a process warms, and this way it reads the
    same whether or not ``_work`` is counted too.
    """
    steps = {COMPILE_INSTRUCTIONS.name: _count_compile_step, WORK_INSTRUCTIONS.name: _count_work}
    counts = {}
    # Import what a first compile needs now. Once callgrind is armed, that takes ten times longer.
    importlib.import_module("torch._inductor.compile_fx")
    with _empty_caches(), _one_thread():
        benchmark._prepare_once()
        with _frozen_heap():
            counter.arm()
            for metric in (name for name in steps if name in metrics):
                taken = [steps[metric](benchmark, counter) for _ in range(iterations)]
                counts[metric] = min(taken, key=lambda count: count.instructions)
    details = describe(benchmark) | {"iterations": iterations}
    return {metric: dataclasses.replace(counts[metric], details=details) for metric in metrics}


def _count_work(benchmark: Benchmark, counter: Counter) -> Count:
    # Collect first, so that when the collector next runs does not depend on earlier iterations.
    gc.collect()
    gc.enable()
    benchmark._prepare()
    work, stop = benchmark._work, counter.stop
    counter.start()
    try:
        work()
    finally:
        stop()
        count = counter.take()  # After an error too, or the next benchmark would be charged.
    if (threads := torch.get_num_threads()) > 1:
        raise UncountableError(f"it sets {threads} threads, and only the caller's work is counted")
    return count


def _count_compile_step(benchmark: Benchmark, counter: Counter) -> Count:
    gc.disable()
    benchmark._prepare()
    gc.collect()
    hook = _DynamoHook(counter)
    try:
        with hook.installed():
            benchmark._work()
    finally:
        count = counter.take() if hook.used else None
    if count is None:
        raise RuntimeError(
            f"{name_of(benchmark)} compiled nothing in an iteration, so its count is 0; "
            "call torch.compile in _work, and torch._dynamo.reset() in _prepare"
        )
    return count


class _DynamoHook:
    """Takes the place of the hardware counter that Dynamo starts and ends around each compile."""

    def __init__(self, counter: Counter) -> None:
        self._counter = counter
        self.used = False

    def start(self) -> int:
        self.used = True
        self._counter.start()
        return 0

    def end(self, _: int) -> int:
        self._counter.stop()
        return 0

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        utils, config = torch._dynamo.utils, torch._dynamo.config
        if not (hasattr(utils, _HOOK) and hasattr(config, _FLAG)):
            raise UncountableError(
                f"torch {torch.__version__} lacks torch._dynamo.utils.{_HOOK} or the setting "
                f"{_FLAG}, which mark the compile step; count {WORK_INSTRUCTIONS.name} instead"
            )
        with mock.patch.object(utils, _HOOK, self), config.patch({_FLAG: True}):
            yield


@contextlib.contextmanager
def _empty_caches() -> Iterator[None]:
    """Give Inductor an empty cache folder, which autograd, Triton and Dynamo use too."""
    with (
        # Use our own folder, because torch leaves its own behind after an error.
        tempfile.TemporaryDirectory(prefix="benchgate-", ignore_cleanup_errors=True) as folder,
        torch._inductor.utils.fresh_inductor_cache(dir=folder, delete=False),
        torch._inductor.config.patch(fx_graph_remote_cache=False, autotune_remote_cache=False),
        torch._functorch.config.patch(enable_remote_autograd_cache=False),
    ):
        yield


@contextlib.contextmanager
def _one_thread() -> Iterator[None]:
    """Give torch one thread. With more, a count would miss their work and include waiting."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextlib.contextmanager
def _frozen_heap() -> Iterator[None]:
    """Hide existing objects from the collector. Under callgrind, walking them takes seconds."""
    was_enabled = gc.isenabled()
    gc.collect()
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
        (gc.enable if was_enabled else gc.disable)()


def _synchronize() -> None:
    if gpu_in_use():
        torch.cuda.synchronize()
