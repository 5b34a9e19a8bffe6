"""Wall time, device time and peak memory of a call that runs on the GPU."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from benchgate.authoring import Timed
from benchgate.authoring.prepared import ready_to_time
from benchgate.harness.timing.gpu.device import TRACE_RESOLUTION, CaptureError, Device
from benchgate.harness.timing.gpu.graph import Graph, capture_graph
from benchgate.harness.timing.gpu.spans import time_steps
from benchgate.harness.workload import DEVICE_TIME_METHODS, Reading
from benchgate.records.metric import DEVICE_TIME, GPU_CLOCK, PEAK_DEVICE_MEMORY, TIME

_BATCH = 100
"""A graph holds whole hundreds of calls. A replay runs no Python, so work that only every second,
tenth or hundredth call launches must be captured in its true proportion."""
_MOST_BATCH_SECONDS = 0.1
_PROFILED_LEAD = 0.02
"""A hold that outlasts a call's first launches, slow as they are under the profiler."""
_PROBE_SECONDS = 0.02
_MAX_PROBE_CALLS = 20
_OWN_LAUNCHES = 50e-6
"""The host's time to launch the blocking kernel, the flush and the events around a step."""
_MIN_MARGIN = 1.5
_MAX_MARGIN = 8.0
_MAX_LEAD = 1.0


class GpuClock:
    def __init__(
        self, call: Callable[[], object], device: Device | None = None, cold: bool = True
    ) -> None:
        """With ``cold``, the L2 cache is flushed before each call whose device time is taken."""
        self._call, self._cold = call, cold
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
            spans = time_steps(self._device, self._call, calls, lead=lead, flush=self._cold)
            if not spans.late:
                return "graph" if self._suits_graph() else "queued"
        return "events"

    def use_technique(self, name: str) -> None:
        """Adopt the pilot's technique. Raise CaptureError if its graph can no longer be made."""
        self._technique, self._graph = name, None
        self._device.calibrate()  # Again, now that the card has the clocks of a busy one.
        if name == "graph":
            self.wall(1)
            with self._own_memory():
                self._graph = capture_graph(self._device, self._call, self._batch())

    def leaves_work_behind(self) -> bool | None:
        """Return whether a kernel runs outside the current stream's span of the call, if known.

        It is on another stream, which the call does not wait for or which does not wait for it.
        """
        ready = ready_to_time(self._call)

        def behind_a_hold() -> None:
            self._device.block(_PROFILED_LEAD)
            ready()

        kernels = self._device.kernels(behind_a_hold)
        if kernels.joined is None:
            return None
        return kernels.early or any(end > kernels.joined + TRACE_RESOLUTION for end in kernels.ends)

    def peak_bandwidth(self) -> float | None:
        return self._device.peak_bandwidth()

    def device_time(self, loops: int) -> list[Reading]:
        """Measure for about as long as the wall block of ``loops`` calls just took."""
        graph = self._graph
        held = self._technique != "events"
        launch_seconds = graph.launch_seconds if graph else self._launch_seconds
        lead = _lead(launch_seconds, self._margin) if held else 0.0
        step_seconds = lead + (graph.seconds if graph else self._wall_seconds)
        steps = max(1, round(loops * self._wall_seconds / step_seconds))
        step = graph.replay if graph else self._call
        spans = time_steps(self._device, step, steps, lead=lead, flush=self._cold)

        late = held and spans.late
        self._margin = min(max(self._margin * (2 if late else 0.9), _MIN_MARGIN), _MAX_MARGIN)
        calls = steps * (graph.calls if graph else 1)
        # Take the mean of all steps: a median, or dropping late ones, would hide a rare cost.
        seconds = sum(spans.seconds) / calls
        disturbed = late or bool(self._device.throttled())
        method = f"{DEVICE_TIME_METHODS[self._technique]}, {'cold' if self._cold else 'warm'} L2"
        readings = [Reading(DEVICE_TIME, method, seconds, calls, disturbed)]
        if megahertz := self._device.clock_mhz():
            readings.append(Reading(GPU_CLOCK, "NVML", megahertz))
        return readings

    def peak_memory(self) -> Reading:
        return Reading(PEAK_DEVICE_MEMORY, "torch allocator peak", self._peak())

    def _block(self, call: Callable[[], object], loops: int) -> tuple[float, float]:
        """Return the seconds until the calls were launched, and until they had finished."""
        device = self._device
        # Run a kernel first, or the switch from the other side's context would be timed.
        device.block(0)
        device.synchronize()
        began = device.host_time()
        for _ in range(loops):
            call()
        launched = device.host_time()
        device.synchronize()
        return launched - began, device.host_time() - began

    def _suits_graph(self) -> bool:
        # A replay could leave out neither an untimed step, nor a flush of the cache.
        if self._cold or isinstance(self._call, Timed):
            return False
        eager = len(self._device.kernels(lambda: self._block(self._call, self._batch())).ends)
        try:
            with self._own_memory():
                graph = capture_graph(self._device, self._call, self._batch())
        except CaptureError:
            return False
        # A kernel that is launched on no stream escapes the capture, and its replay leaves it out.
        replayed = len(self._device.kernels(graph.replay).ends)
        return replayed * self._batch() >= eager * graph.calls > 0

    def _batch(self) -> int:
        """Return the calls to capture together: a hundred, or fewer of a long call."""
        return max(1, min(_BATCH, int(_MOST_BATCH_SECONDS / self._wall_seconds)))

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
