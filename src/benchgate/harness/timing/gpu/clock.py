"""Wall time, device time and peak memory of a call that runs on the GPU."""

import statistics
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from benchgate.authoring import Timed
from benchgate.harness.timing.gpu.device import CaptureError, Device
from benchgate.harness.timing.gpu.graph import Graph, capture_graph
from benchgate.harness.timing.gpu.spans import Spans, time_steps
from benchgate.harness.workload import DEVICE_TIME_METHODS, Reading
from benchgate.records.metric import DEVICE_TIME, PEAK_DEVICE_MEMORY, TIME

_SHORT_CALL = 50e-6
"""Shorter calls are timed in a graph: a pair of events each would be much of the reading."""
_SHORTEST_KERNEL = 0.2e-6
_SLOWEST_CAPTURED_CALL = 1e-3
_PROBE_SECONDS = 0.02
_MAX_PROBE_CALLS = 20
_OWN_LAUNCHES = 50e-6
"""The host's time to launch the blocking kernel, the flush and the events around a step."""
_MIN_MARGIN = 1.5
_MAX_MARGIN = 8.0
_MAX_LEAD = 1.0


class GpuClock:
    def __init__(self, call: Callable[[], object], device: Device | None = None) -> None:
        self._call = call
        self._device = device or Device()
        self._technique = "events"
        self._graph: Graph | None = None
        self._margin = _MIN_MARGIN
        self._wall_seconds = 0.0
        self._launch_seconds = 0.0
        self._peak_bytes = 0
        self._own_bytes = 0
        # Start the peak afresh: what a first call takes to compile and autotune depends on the
        # state of disk caches.
        self._device.reset_peak()
        with self._own_memory():
            self._device.prepare()

    def wall(self, loops: int) -> Reading:
        if isinstance(call := self._call, Timed):
            blocks = [self._block(call.prepare(), 1) for _ in range(loops)]
        else:
            blocks = [self._block(call, loops)]
        self._launch_seconds, self._wall_seconds = (
            sum(each) / loops for each in zip(*blocks, strict=True)
        )
        throttled = bool(self._device.throttled())
        return Reading(TIME, "synchronized wall clock", self._wall_seconds, loops, throttled)

    def choose_technique(self) -> str:
        """Return the most exact way to take device time that the call allows.

        Call this last, since a failed capture can leave the case's tensors unwritten.
        """
        calls = min(max(1, int(_PROBE_SECONDS / self.wall(1).value)), _MAX_PROBE_CALLS)
        if calls > 1:
            self.wall(calls)
        # Try longer leads. A busy host is late now and then, but a call that synchronizes is late
        # with any lead.
        for margin in (2.0, 4.0, _MAX_MARGIN):
            lead = _lead(self._launch_seconds, margin)
            spans = time_steps(self._device, self._call, calls, lead=lead, flush=True)
            if not spans.late:
                return "graph" if self._suits_graph(spans) else "queued"
        return "events"

    def use_technique(self, name: str) -> None:
        """Adopt the pilot's technique. Raise CaptureError if its graph can no longer be made."""
        self._technique = name
        with self._own_memory():
            self._graph = capture_graph(self._device, self._call) if name == "graph" else None

    def device_time(self, loops: int) -> list[Reading]:
        """Measure for about as long as the wall block of ``loops`` calls just took."""
        graph = self._graph
        held = self._technique != "events"
        launch_seconds = graph.launch_seconds if graph else self._launch_seconds
        lead = _lead(launch_seconds, self._margin) if held else 0.0
        step_seconds = lead + (graph.seconds if graph else self._wall_seconds)
        steps = max(1, round(loops * self._wall_seconds / step_seconds))
        step = graph.replay if graph else self._call
        spans = time_steps(self._device, step, steps, lead=lead, flush=graph is None)

        late = held and spans.late
        self._margin = min(max(self._margin * (2 if late else 0.9), _MIN_MARGIN), _MAX_MARGIN)
        calls = steps * (graph.calls if graph else 1)
        # Take the mean of all steps: a median, or dropping late ones, would hide a rare cost.
        seconds = sum(spans.seconds) / calls
        disturbed = late or bool(self._device.throttled())
        return [
            Reading(DEVICE_TIME, DEVICE_TIME_METHODS[self._technique], seconds, calls, disturbed)
        ]

    def peak_memory(self) -> Reading:
        return Reading(PEAK_DEVICE_MEMORY, "torch allocator peak", self._peak())

    def _block(self, call: Callable[[], object], loops: int) -> tuple[float, float]:
        """Return the seconds until the calls were launched, and until they had finished."""
        device = self._device
        device.synchronize()
        began = device.host_time()
        for _ in range(loops):
            call()
        launched = device.host_time()
        device.synchronize()
        return launched - began, device.host_time() - began

    def _suits_graph(self, spans: Spans) -> bool:
        if isinstance(self._call, Timed):  # A replay could not leave its first step out.
            return False
        if statistics.median(spans.seconds) >= _SHORT_CALL:
            return False
        if self._wall_seconds > _SLOWEST_CAPTURED_CALL:
            return False
        try:
            with self._own_memory():
                graph = capture_graph(self._device, self._call)
        except CaptureError:
            return False
        # Refuse a graph that replays in no time, which means that the work escaped the capture.
        return graph.seconds / graph.calls >= _SHORTEST_KERNEL

    def _peak(self) -> int:
        return max(self._peak_bytes, self._device.peak_bytes() - self._own_bytes)

    @contextmanager
    def _own_memory(self) -> Iterator[None]:
        """Keep what is allocated inside out of the case's peak."""
        self._peak_bytes = self._peak()
        before = self._device.allocated_bytes()
        try:
            yield
        finally:
            self._own_bytes += self._device.allocated_bytes() - before
            self._device.reset_peak()


def _lead(launch_seconds: float, margin: float) -> float:
    """Return how long to hold the device up, so that the host can queue a whole step first."""
    return min(margin * (launch_seconds + _OWN_LAUNCHES), _MAX_LEAD)
