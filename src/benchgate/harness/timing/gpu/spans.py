"""Times steps between device events, with the host's launches kept out where that is possible."""

from collections.abc import Callable
from dataclasses import dataclass

from benchgate.authoring.prepared import ready_to_time
from benchgate.harness.timing.gpu.device import Device

# An extra hold before the first step, which has no slack from earlier ones and a cold host.
_HEAD_START = 200e-6


@dataclass(frozen=True)
class Spans:
    seconds: list[float]
    late: bool
    """Whether the device began a step before the host had queued all of it, and may have idled."""


def time_steps(
    device: Device, step: Callable[[], object], count: int, *, lead: float, flush: bool
) -> Spans:
    """Time each step, holding the device for ``lead`` seconds while the host queues it.

    One long hold for all the steps would not do: the driver's queue is finite, and the host
    stalls once it is full.
    """
    pairs = []
    late = False
    device.synchronize()
    if lead:
        device.block(_HEAD_START)
    for _ in range(count):
        ready = ready_to_time(step)
        if lead:
            device.block(lead)
        if flush:
            device.flush()
        start = device.record()
        ready()
        pairs.append((start, device.record()))
        late |= device.reached(start)
    device.synchronize()
    return Spans([device.between(start, end) for start, end in pairs], late)
