"""Timing a compile from cold caches. Dynamo is imported only once it is measured."""

from collections.abc import Sequence

from benchgate.harness import devices
from benchgate.harness.workload import Plan, Reading
from benchgate.kinds.compile_time.benchmark import Benchmark, describe
from benchgate.kinds.compile_time.gpu import select_device
from benchgate.kinds.compile_time.loading import visit
from benchgate.records.case import Case


class ColdCompile:
    """Times one compile in each process. A second compile would be several times quicker."""

    def __init__(self, case: Case) -> None:
        self._case = case

    def pilot(self, cores: Sequence[int]) -> Plan:
        """Compile once, unrecorded, so that every round finds the same files in the page cache."""

        def action(benchmark: Benchmark) -> Plan:
            seconds = self._time(benchmark).value
            gpu, details = devices.gpu_in_use(), describe(benchmark)
            return Plan(seconds, once=True, cold=True, gpu=gpu, details=details)

        return visit(self._case, action)

    def warm(self, plan: Plan) -> None:
        """Do nothing, so that the sample is the process's first compile."""

    def sample(self, loops: int) -> list[Reading]:
        return [visit(self._case, self._time)]

    def finish(self) -> list[Reading]:
        return []

    def profile(self, loops: int) -> dict[str, tuple[float, float]]:
        """Return no operators: they do not explain a compile's time."""
        return {}

    def _time(self, benchmark: Benchmark) -> Reading:
        # Imported only now, because it imports Dynamo, which takes seconds.
        from benchgate.kinds.compile_time.measuring import time_cold

        select_device(self._case, benchmark)
        return time_cold(benchmark)
