"""Listing a script's benchmarks as cases, and setting one up."""

from collections.abc import Callable, Mapping
from pathlib import Path

from benchgate.errors import InputError
from benchgate.harness.workload import Count, Counter, Workload
from benchgate.kinds.compile_time.benchmark import Benchmark
from benchgate.kinds.compile_time.cold_compile import ColdCompile
from benchgate.kinds.compile_time.gpu import select_device
from benchgate.kinds.compile_time.listing import list_folder, list_script
from benchgate.kinds.compile_time.loading import visit
from benchgate.kinds.compile_time.options import Options
from benchgate.records.case import Case


def expand(options: Options, folder: Path) -> list[Case]:
    path = (folder / options.path).resolve()
    cases = list_folder(path, options) if path.is_dir() else list_script(path, options)
    if not cases:
        raise InputError(
            f"{path.name} has no benchmark; a script's main() must call collect_all() "
            "on an instance of a subclass of BenchmarkBase"
        )
    return cases


def run(case: Case, measure: Callable[[Workload], None]) -> None:
    measure(ColdCompile(case))


def count(case: Case, counter: Counter) -> Mapping[str, Count]:
    def action(benchmark: Benchmark) -> dict[str, Count]:
        # Imported only now, because it imports Dynamo, which takes seconds.
        from benchgate.kinds.compile_time.measuring import count_iterations

        select_device(case, benchmark)
        iterations = case.settings.get("iterations") or benchmark._num_iterations
        return count_iterations(benchmark, case.counted, iterations, counter)

    return visit(case, action)
