"""Many short calls in one graph, so that they share the few microseconds that events cost."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from benchgate.harness.timing.gpu.device import Device
from benchgate.harness.timing.gpu.spans import time_steps

_MAX_BATCHES = 10
_REPLAY_SECONDS = 2e-3


@dataclass(frozen=True)
class Graph:
    replay: Callable[[], object]
    calls: int
    seconds: float
    """Roughly what one replay takes on the device."""
    launch_seconds: float
    """What launching one replay takes on the host."""


def capture_graph(device: Device, call: Callable[[], object], batch: int) -> Graph:
    """Capture enough batches of calls to dwarf the events' cost. Raises CaptureError."""
    graph = _capture(device, call, batch)
    batches = math.ceil(_REPLAY_SECONDS / max(graph.seconds, _REPLAY_SECONDS / _MAX_BATCHES))
    return graph if batches == 1 else _capture(device, call, batches * batch)


def _capture(device: Device, call: Callable[[], object], calls: int) -> Graph:
    replay = device.capture(call, calls)
    replay()  # The first replay also uploads the graph.
    device.synchronize()
    began = device.host_time()
    replay()
    launch_seconds = device.host_time() - began
    spans = time_steps(device, replay, 1, lead=2 * launch_seconds, flush=False)
    return Graph(replay, calls, spans.seconds[0], launch_seconds)
