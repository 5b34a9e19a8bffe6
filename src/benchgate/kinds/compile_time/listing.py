"""The cases of a script, or of a folder of scripts."""

import dataclasses
import importlib
import json
import os
import sys
import tempfile
import traceback
from pathlib import Path

from benchgate.authoring import Skipped
from benchgate.kinds.compile_time.benchmark import Benchmark, enabled_metrics, name_of
from benchgate.kinds.compile_time.gpu import labels_needed
from benchgate.kinds.compile_time.loading import run_script
from benchgate.kinds.compile_time.options import Options
from benchgate.records.case import Case, digest
from benchgate.records.metric import COUNTED, TIME, WORK_INSTRUCTIONS

_PRELOAD = ("benchgate.kinds.compile_time.measuring", "torch._inductor.compile_fx")
_SIGNS_OF_A_SCRIPT = (b"BenchmarkBase", b"collect_all", b"\0")
"""A file with any of these is run. NUL is here so that a UTF-16 script fails visibly."""


def list_script(path: Path, options: Options) -> list[Case]:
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


def list_folder(folder: Path, options: Options) -> list[Case]:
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
    """Return the enabled counts, and ``time`` unless only ``_work`` is counted.

    Such a benchmark may compile nothing, and then one cold call would say little about it.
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
                json.dump([dataclasses.asdict(case) for case in list_script(path, options)], file)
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
