"""What the harness asks of a compile-time case. Dynamo is imported only once it is measured."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchgate.harness import devices
from benchgate.harness.workload import Count, Counter, Plan, Reading
from benchgate.kinds.compile_time.base import BenchmarkBase, describe, text_of
from benchgate.kinds.compile_time.listing import list_folder, list_script
from benchgate.kinds.compile_time.options import Options
from benchgate.kinds.compile_time.script import visit
from benchgate.records.case import Case


def expand(options: Options, folder: Path) -> list[Case]:
    path = (folder / options.path).resolve()
    cases = list_folder(path, options) if path.is_dir() else list_script(path, options)
    if not cases:
        raise ValueError(
            f"{path.name} has no benchmark; a script's main() must call collect_all() "
            "on an instance of a subclass of BenchmarkBase"
        )
    return cases


def prepare(case: Case) -> "ColdCompile":
    return ColdCompile(case)


def count(case: Case, counter: Counter) -> Mapping[str, Count]:
    def action(benchmark: BenchmarkBase) -> dict[str, Count]:
        from benchgate.kinds.compile_time.measuring import count_iterations

        _select_device(case, benchmark)
        iterations = case.spec.get("iterations") or benchmark._num_iterations
        return count_iterations(benchmark, case.counted, iterations, counter)

    return visit(case, action)


class ColdCompile:
    """A process compiles once: a second compile in it would be several times quicker."""

    def __init__(self, case: Case) -> None:
        self._case = case

    def pilot(self, cores: Sequence[int]) -> Plan:
        """Compile in earnest: that shows what is imported, and reads it into the page cache."""

        def action(benchmark: BenchmarkBase) -> Plan:
            seconds = self._time(benchmark).value
            gpu, details = devices.gpu_in_use(), describe(benchmark)
            return Plan(seconds, once=True, cold=True, gpu=gpu, details=details)

        return visit(self._case, action)

    def warm(self, plan: Plan) -> None:
        """Nothing may run before the sample."""

    def sample(self, loops: int) -> list[Reading]:
        return [visit(self._case, self._time)]

    def finish(self) -> list[Reading]:
        return []

    def profile(self, loops: int) -> dict[str, tuple[float, float]]:
        """Operators explain no compile; the counts' functions do."""
        return {}

    def _time(self, benchmark: BenchmarkBase) -> Reading:
        from benchgate.kinds.compile_time.measuring import time_cold

        _select_device(self._case, benchmark)
        return time_cold(benchmark)


def _select_device(case: Case, benchmark: BenchmarkBase) -> None:
    devices.select(dataclasses.replace(case, params={"device": text_of(benchmark, "device")}))
