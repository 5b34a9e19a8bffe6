"""The workload of a case that a process can measure only once."""

import time
from collections.abc import Callable, Sequence

from benchgate.harness import devices
from benchgate.harness.timing.cpu_clock import CpuClock, pin
from benchgate.harness.timing.gpu.clock import GpuClock
from benchgate.harness.workload import Plan, Reading


class SingleCall:
    def __init__(self, take: Callable[[], Reading]) -> None:
        """``take`` makes the call. Its reading is what the case is for, and so is always gated."""
        self._take = take
        self.reading: Reading | None = None

    @classmethod
    def timing(cls, call: Callable[[], object]) -> "SingleCall":
        def take() -> Reading:
            taken = (GpuClock(call) if devices.gpu_in_use() else CpuClock(call)).wall(1)
            return Reading(taken.metric, f"{taken.method}, first call", taken.value)

        return cls(take)

    def call(self) -> None:
        self.sample(1)

    def pilot(self, cores: Sequence[int]) -> Plan:
        pin(cores)
        started = time.perf_counter()
        (reading,) = self.sample(1)
        seconds = time.perf_counter() - started
        return Plan(seconds, once=True, gpu=devices.gpu_in_use(), gates=(reading.metric.name,))

    def warm(self, plan: Plan) -> None:
        pass

    def sample(self, loops: int) -> list[Reading]:
        self.reading = self._take()
        return [self.reading]

    def finish(self) -> list[Reading]:
        return []
