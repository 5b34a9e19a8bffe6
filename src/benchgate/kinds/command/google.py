"""Google Benchmark: a problem for each benchmark of a program, and its JSON."""

import functools
import mmap
import re
import shutil
import statistics
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchgate.kinds.command.documents import Document, ResultError, number
from benchgate.kinds.command.mapping import SECONDS
from benchgate.records.metric import BANDWIDTH, ITEM_RATE, TIME, Metric

_CPU_TIME = Metric("cpu_time", "s")
_LINKED = (b"libbenchmark.so", b"libbenchmark.1.dylib", b"--benchmark_list_tests")
_LISTING_SECONDS = 60
_SPECIAL = re.compile(r"[.[\\()*+?{|^$]")
"""Its filters are POSIX extended expressions, in which escaping anything else is an error."""


def split(argv: Sequence[str], folder: str, output: str) -> list[tuple[str, list[str]]]:
    """Give each benchmark's name and command; nothing for any other program."""
    if not (any(w.startswith("--benchmark_") for w in argv) or _is_linked(argv[0], folder)):
        return []
    # The last of a repeated flag counts.
    flags = [f"--benchmark_out={output}", "--benchmark_out_format=json"]
    listing = [*argv, *flags, "--benchmark_list_tests=true", "--benchmark_format=console"]
    try:
        lines = _printed(listing, folder, check=True)
        # What it prints with nothing to list is its own main's, such as the name of a device.
        others = set(_printed([*listing, "--benchmark_filter=^$"], folder, check=False))
    except (OSError, subprocess.SubprocessError):
        return []  # Running it as one problem will say what is wrong.
    return [
        (name, [*argv, "--benchmark_filter=^{}$".format(_SPECIAL.sub(r"\\\g<0>", name)), *flags])
        for name in lines
        if name.strip() and name not in others
    ]


def benchmarks(document: Document) -> dict[str, list[Document]]:
    """Give each benchmark's repetitions, or its median or mean where only those were written."""
    by_name: dict[str, dict[str, list[Document]]] = defaultdict(lambda: defaultdict(list))
    for row in document["benchmarks"]:
        if not isinstance(row, dict):
            raise ResultError('an item of "benchmarks" is not a mapping')
        if row.get("error_occurred"):
            raise ResultError(f"the benchmark reported an error: {row.get('error_message')}")
        if row.get("skipped"):
            raise ResultError(str(row.get("skip_message") or "the benchmark skipped"), "skipped")
        by_name[_name(row)][str(row.get("aggregate_name", ""))].append(row)
    return {
        name: rows
        for name, kinds in by_name.items()
        if (rows := kinds[""] or kinds["median"] or kinds["mean"])
    }


def values(rows: Sequence[Document]) -> dict[Metric, float]:
    """The median of the repetitions, so that it is the same whether or not they are written."""
    found: dict[Metric, list[float]] = defaultdict(list)
    for row in rows:
        if (scale := SECONDS.get(str(row.get("time_unit", "ns")))) is None:
            raise ResultError(f"unknown time_unit {row['time_unit']!r}")
        found[TIME].append(number(row.get("real_time"), "real_time") * scale)
        for metric, factor in ((_CPU_TIME, scale), (BANDWIDTH, 1), (ITEM_RATE, 1)):
            if metric.name in row:
                found[metric].append(number(row[metric.name], metric.name) * factor)
    return {metric: statistics.median(taken) for metric, taken in found.items()}


def is_report(document: dict[str, Any]) -> bool:
    return "context" in document and isinstance(document.get("benchmarks"), list)


def identity(report: Document) -> Document:
    """Only the names are the same in every run: the rest of a report is dates and times."""
    names = {_name(row) for row in report["benchmarks"] if isinstance(row, dict)}
    return {"resultType": ", ".join(sorted(names))}


def _name(row: Document) -> str:
    return str(row.get("run_name", row.get("name")))


def _printed(argv: Sequence[str], folder: str, check: bool) -> list[str]:
    return subprocess.run(
        argv,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        errors="replace",
        timeout=_LISTING_SECONDS,
        check=check,
    ).stdout.splitlines()


@functools.cache
def _is_linked(program: str, folder: str) -> bool:
    """Look inside the file: asking another program with a flag could run its whole benchmark."""
    found = shutil.which(Path(folder, program) if "/" in program else program)
    try:
        with (
            Path(found or "").open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
        ):
            return any(content.find(mark) >= 0 for mark in _LINKED)
    except (OSError, ValueError):
        return False
