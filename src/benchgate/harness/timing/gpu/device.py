"""The current GPU. Every call that timing makes to ``torch.cuda``, which ROCm shares, is here."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import torch
from torch.autograd.profiler import profile

from benchgate.harness.timing.gpu.throttle import ThrottleSensor

Event = torch.cuda.Event

TRACE_RESOLUTION = 2e-6

_BLOCKING_KERNEL = "spin_kernel"
_CALIBRATION_CYCLES = 1_000_000
# The largest last-level cache of an AMD card. It lies behind the L2 that the card reports.
_AMD_LAST_LEVEL_BYTES = 256 * 2**20


class Kernels(NamedTuple):
    ends: list[float]
    joined: float | None
    """When the current stream had done its part of the call; None if the profiler saw nothing."""
    early: bool = False
    """Whether one began while a hold that came before the call still blocked that stream."""


class CaptureError(Exception):
    """The call cannot be recorded in a graph."""


class Device:
    def __init__(self) -> None:
        self._cuda: Any = torch.cuda  # Much of it has no annotations.
        self._properties = self._cuda.get_device_properties(self._cuda.current_device())
        self._sensor = ThrottleSensor(str(self._properties.uuid))
        self._flush_buffer = torch.empty(0)
        self._cycles_per_second = 0.0
        self._others = [
            index
            for index in range(self._cuda.device_count())
            if index != self._cuda.current_device() and self._cuda.memory_reserved(index)
        ]

    def prepare(self) -> None:
        """Make ``flush`` and ``block`` ready; a kernel's first launch may synchronize."""
        cache_bytes = _AMD_LAST_LEVEL_BYTES if torch.version.hip else self._properties.L2_cache_size
        # Flush with twice the cache's size, since eviction is not strictly oldest first.
        self._flush_buffer = torch.empty(2 * cache_bytes // 4, dtype=torch.int32, device="cuda")
        self.flush()
        self.calibrate()

    def calibrate(self) -> None:
        self._cuda._sleep(_CALIBRATION_CYCLES)
        start = self.record()
        self._cuda._sleep(_CALIBRATION_CYCLES)
        end = self.record()
        self.synchronize()
        self._cycles_per_second = _CALIBRATION_CYCLES / self.between(start, end)

    def host_time(self) -> float:
        return time.perf_counter()

    def synchronize(self) -> None:
        """Wait for every GPU that the case has memory on."""
        self._cuda.synchronize()
        for index in self._others:
            self._cuda.synchronize(index)

    def flush(self) -> None:
        self._flush_buffer.zero_()

    def block(self, seconds: float) -> None:
        """Hold up the stream. The kernel ends by itself, so waiting for it cannot deadlock."""
        self._cuda._sleep(int(seconds * self._cycles_per_second))

    def record(self) -> Event:
        event: Event = self._cuda.Event(enable_timing=True)
        event.record()
        return event

    def reached(self, event: Event) -> bool:
        return bool(self._cuda.Event.query(event))

    def between(self, start: Event, end: Event) -> float:
        return float(self._cuda.Event.elapsed_time(start, end)) / 1e3

    def capture(self, call: Callable[[], object], calls: int) -> Callable[[], object]:
        """Record consecutive calls in a graph, and return the function that replays it."""
        self.synchronize()
        # Manage the stream here, as torch.cuda.graph() leaves its own current after a failure.
        with self._cuda.stream(self._cuda.Stream()):
            try:
                call()  # Libraries set up a workspace for each stream, which a capture forbids.
                self.synchronize()
                return self._capture(call, calls)
            except Exception as error:
                # Make one capture that succeeds: until then, random generators stay in capture
                # mode.
                with suppress(RuntimeError):
                    self._capture(self.flush, 1)
                raise CaptureError(f"the call cannot be captured in a graph: {error}") from error

    def _capture(self, call: Callable[[], object], calls: int) -> Callable[[], object]:
        graph = self._cuda.CUDAGraph()
        mode = self._cuda.get_sync_debug_mode()
        graph.capture_begin(capture_error_mode="thread_local")
        try:
            # Have torch raise on a synchronization, before the driver can invalidate the capture.
            self._cuda.set_sync_debug_mode("error")
            for _ in range(calls):
                call()
        finally:
            self._cuda.set_sync_debug_mode(mode)
            graph.capture_end()
        replay: Callable[[], object] = graph.replay
        return replay

    def kernels(self, call: Callable[[], object]) -> Kernels:
        """Make a call under the profiler, and return its kernels and copies on every stream."""
        self.synchronize()
        with profile(use_kineto=True, use_device="cuda") as profiler:
            call()
            self.block(0)
            self.synchronize()
        events = [
            event
            for event in profiler.kineto_results.events()
            if event.device_type().name != "CPU" and not event.is_user_annotation()
        ]
        zero = min((event.start_ns() for event in events), default=0)
        holds, own = (
            sorted(
                ((event.start_ns() - zero) / 1e9, (event.end_ns() - zero) / 1e9)
                for event in events
                if (_BLOCKING_KERNEL in event.name()) == is_hold
            )
            for is_hold in (True, False)
        )
        early = bool(holds[1:] and own) and own[0][0] < holds[0][1] - TRACE_RESOLUTION
        return Kernels([end for _, end in own], holds[-1][0] if holds else None, early)

    def peak_bandwidth(self) -> float | None:
        """Return the bytes a second of the card's memory, which moves data twice a cycle."""
        kilohertz = getattr(self._properties, "memory_clock_rate", 0)
        return 2 * 1e3 * kilohertz * getattr(self._properties, "memory_bus_width", 0) / 8 or None

    def clock_mhz(self) -> int | None:
        return self._sensor.clock_mhz()

    def throttled(self) -> bool | None:
        return self._sensor.read()

    def allocated_bytes(self) -> int:
        return int(self._cuda.memory_allocated())

    def peak_bytes(self) -> int:
        return int(self._cuda.max_memory_allocated())

    def reset_peak(self) -> None:
        self._cuda.reset_peak_memory_stats()
