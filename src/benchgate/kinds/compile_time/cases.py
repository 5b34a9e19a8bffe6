"""Listing a script's benchmarks as cases, and setting one up."""

import dataclasses
import importlib
import json
import os
import sys
import tempfile
import traceback
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from benchgate.authoring import Skipped
from benchgate.errors import InputError
from benchgate.harness import devices
from benchgate.harness.workload import Count, Counter, Plan, Reading, Workload
from benchgate.kinds.compile_time import Options
from benchgate.kinds.compile_time.benchmark import Benchmark, describe, enabled_metrics, name_of
from benchgate.kinds.compile_time.gpu import labels_needed, select_device
from benchgate.kinds.compile_time.loading import run_script, visit
from benchgate.records.case import Case, digest
from benchgate.records.metric import COUNTED, TIME, WORK_INSTRUCTIONS

_PRELOAD = ("benchgate.kinds.compile_time.measuring", "torch._inductor.compile_fx")
_SIGNS_OF_A_SCRIPT = (b"BenchmarkBase", b"collect_all", b"\0")
"""A file with any of these is run. NUL is here so that a UTF-16 script fails visibly."""


def expand(options: Options, folder: Path) -> list[Case]:
    path = (folder / options.path).resolve()
    cases = _list_folder(path, options) if path.is_dir() else _list_script(path, options)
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

    def _time(self, benchmark: Benchmark) -> Reading:
        # Imported only now, because it imports Dynamo, which takes seconds.
        from benchgate.kinds.compile_time.measuring import time_cold

        select_device(self._case, benchmark)
        return time_cold(benchmark)


def _list_script(path: Path, options: Options) -> list[Case]:
    cases: list[Case] = []
    # The digest includes the iterations, because counts drift as a process warms.
    source = digest(path.read_text(encoding="utf-8-sig", errors="replace"), options.iterations)

    def add_case(benchmark: Benchmark, params: dict[str, int]) -> None:
        metrics = options.metrics or _default_metrics(benchmark)
        cases.append(
            Case(
                kind="compile_time",
                group=path.stem,
                name=name_of(benchmark),
                params=params,
                requires=labels_needed(benchmark),
                source=source,
                path=str(path),
                timed=TIME.name in metrics,
                counted=tuple(name for name in COUNTED if name in metrics),
                preload=_PRELOAD,
                settings={"iterations": options.iterations},
            )
        )

    try:
        run_script(path, add_case)
    except Skipped:
        cases.append(_placeholder(path))
    except Exception:
        if not cases:
            raise
        traceback.print_exc()
        cases.append(_placeholder(path))
    return cases


def _list_folder(folder: Path, options: Options) -> list[Case]:
    """List the cases of a folder's scripts. Its other files may be tools, and are not run."""
    importlib.import_module("torch._dynamo")  # Once, instead of in every script.
    return [
        case
        for path in sorted(folder.glob("*.py"))
        if path.name != "benchmark_base.py" and not path.name.startswith(("_", "."))
        if path.is_file()
        if any(word in path.read_bytes() for word in _SIGNS_OF_A_SCRIPT)
        for case in _list_in_a_fork(path, options)
    ]


def _default_metrics(benchmark: Benchmark) -> list[str]:
    """Return the counts that the benchmark enabled, and ``time``.

    Leave ``time`` out if it counts only the instructions of its ``_work()`` method. That may
    compile nothing, and then one cold call would say little about it.
    """
    enabled = enabled_metrics(benchmark)
    return enabled if enabled == [WORK_INSTRUCTIONS.name] else [*enabled, TIME.name]


def _placeholder(path: Path) -> Case:
    """Return a case for the part of a script that was not reached. Running it shows the reason."""
    return Case(kind="compile_time", group=path.stem, name=path.name, path=str(path))


def _list_in_a_fork(path: Path, options: Options) -> list[Case]:
    """List a script in a process of its own, as it may start a process group or change settings."""
    with tempfile.TemporaryFile("w+", encoding="utf-8") as file:
        sys.stdout.flush()
        if (pid := os.fork()) == 0:
            try:
                json.dump([dataclasses.asdict(case) for case in _list_script(path, options)], file)
                file.flush()
                os._exit(0)
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(1)
        os.waitpid(pid, 0)
        file.seek(0)
        text = file.read()
    return [Case.from_json(fields) for fields in json.loads(text)] if text else [_placeholder(path)]
