"""Lists a Google Benchmark program's benchmarks as problems, and reads its JSON."""

import contextlib
import functools
import mmap
import re
import resource
import shutil
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from benchgate.kinds.command.documents import Document, ResultError, number
from benchgate.kinds.command.mapping import SECONDS, Mapped
from benchgate.records.metric import BANDWIDTH, ITEM_RATE, TIME, Metric

CPU_TIME = Metric("cpu_time", "s")

_FLAG = re.compile(
    r"--benchmark_(color|context|counters_tabular|(display|report)_aggregates_only|dry_run|filter"
    r"|enable_random_interleaving|format|min_time|min_warmup_time|out|out_format|perf_counters"
    r"|repetitions|time_unit)(=|$)"
)
_LINKED = (b"libbenchmark.so", b"libbenchmark.1.dylib", b"--benchmark_list_tests")
_INDEXES = ("family_index", "per_family_instance_index")
_REPORT_START = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"context"')
_LISTING_SECONDS = 60
_LISTING_BYTES = 64 << 20
_SPECIAL = re.compile(r"[.[\\()*+?{|^$]")
"""What to escape in a filter. In a POSIX extended expression, escaping more is an error."""


def split(argv: Sequence[str], folder: str, output: str, name: str) -> list[tuple[str, list[str]]]:
    """Return each benchmark's name and command. Any other program is one problem, ``name``."""
    if not (any(map(_FLAG.match, argv)) or _is_linked(argv[0], folder)):
        return [(name, list(argv))]
    # These flags go last, so that they override the user's.
    flags = [f"--benchmark_out={output}", "--benchmark_out_format=json"]
    problems = [
        (each, [*argv, "--benchmark_filter=^{}$".format(_SPECIAL.sub(r"\\\g<0>", each)), *flags])
        for each in _listed([*argv, *flags], folder)
    ]
    # If it lists nothing, run it whole and still ask for a result file. Timing the process would
    # be wrong: it lasts as long as its flags say, and exits 0 if its filter matches nothing.
    has_output = any(output in word for word in argv)
    return problems or [(name, [*argv] if has_output else [*argv, *flags])]


def benchmarks(reports: Sequence[Document]) -> dict[str, list[Document]]:
    """Return each benchmark's repetitions, or its median or mean where only those were written."""
    if not all(map(is_report, reports)):
        raise ResultError("the result file mixes Google Benchmark's results with others")
    found: dict[str, dict[str, list[Document]]] = defaultdict(lambda: defaultdict(list))
    for name, part in (item for report in reports for item in by_benchmark(report).items()):
        if len({repr([*map(row.get, _INDEXES)]) for row in part["benchmarks"]}) > 1:
            raise ResultError(f"several benchmarks are all called {name}; give each its own Name()")
        for row in part["benchmarks"]:
            if row.get("error_occurred"):
                raise ResultError(f"the benchmark reported an error: {row.get('error_message')}")
            if row.get("skipped"):
                raise ResultError(str(row.get("skip_message") or "it skipped"), "skipped")
            found[name][str(row.get("aggregate_name", ""))].append(row)
    return {
        name: rows
        for name, kinds in found.items()
        if (rows := kinds[""] or kinds["median"] or kinds["mean"])
    }


def values(row: Document) -> dict[Metric, float]:
    scale = SECONDS[_time_unit(row)]
    return {TIME: number(row.get("real_time"), "real_time") * scale} | {
        metric: number(row[metric.name], metric.name) * factor
        for metric, factor in ((CPU_TIME, scale), (BANDWIDTH, 1), (ITEM_RATE, 1))
        if metric.name in row
    }


def in_own_unit(row: Document, mapping: Mapping[str, Mapped]) -> dict[str, Mapped]:
    """Return the mapping with its times in this row's ``time_unit``, which varies by benchmark."""
    return {
        name: replace(mapped, unit=_time_unit(row))
        if (mapped.field or name) in ("real_time", "cpu_time") and mapped.unit in SECONDS
        else mapped
        for name, mapped in mapping.items()
    }


def is_report(document: Document) -> bool:
    return "context" in document and isinstance(document.get("benchmarks"), list)


def is_report_file(path: Path) -> bool:
    with contextlib.suppress(OSError):
        if path.is_file():  # Not a pipe, which looking would use up.
            with path.open("rb") as file:
                return _REPORT_START.match(file.read(100)) is not None
    return False


def by_benchmark(report: Document) -> dict[str, Document]:
    """Split a report into one for each benchmark. Drop fitted complexities, which are not times."""
    parts: dict[str, Document] = defaultdict(lambda: {"context": {}, "benchmarks": []})
    for row in report["benchmarks"]:
        if not isinstance(row, dict):
            raise ResultError('an item of "benchmarks" is not a mapping')
        if row.get("aggregate_name") not in ("BigO", "RMS"):
            parts[str(row.get("run_name", row.get("name")))]["benchmarks"].append(row)
    return parts


def _time_unit(row: Document) -> str:
    if (unit := str(row.get("time_unit", "ns"))) not in SECONDS:
        raise ResultError(f"the result is malformed: unknown time_unit {unit!r:.60}")
    return unit


def _listed(argv: Sequence[str], folder: str) -> list[str]:
    listing = [*argv, "--benchmark_list_tests=true", "--benchmark_format=console"]
    try:
        lines = _printed(listing, folder, check=True)
        # List nothing too, to learn which lines its own main() prints, such as a device's name.
        others = set(_printed([*listing, "--benchmark_filter=^$"], folder, check=False))
    except (OSError, ValueError, subprocess.SubprocessError):
        return []  # Running it as one problem will say what is wrong.
    return [line for line in lines if line.strip() and line not in others]


def _printed(argv: Sequence[str], folder: str, check: bool) -> list[str]:
    """Run a program, and return its output's lines. A size limit stops one that never ends."""
    with tempfile.TemporaryFile("w+", errors="replace") as file:
        subprocess.run(
            argv,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=file,
            timeout=_LISTING_SECONDS,
            check=check,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (_LISTING_BYTES,) * 2),
        )
        file.seek(0)
        return file.read().splitlines()


@functools.cache
def _is_linked(program: str, folder: str) -> bool:
    """Return whether the program's file mentions the library. Asking it could run a benchmark."""
    found = shutil.which(Path(folder, program) if "/" in program else program)
    try:
        with (
            Path(found or "").open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
        ):
            return any(content.find(mark) >= 0 for mark in _LINKED)
    except (OSError, ValueError):
        return False
