"""Whether every report and export stays linear and quick, up to 100,000 cases.

The runs are synthetic, and the times are CPU times. Reading the store is not included.
"""

import argparse
import io
import time
from dataclasses import replace
from datetime import UTC, datetime
from pkgutil import resolve_name

import numpy as np
from rich.console import Console
from targets import report

from benchgate.cli.export import formats
from benchgate.history.records import History, Origin, Series, StoredRun, SuiteBranch
from benchgate.records.case import Case
from benchgate.records.comparison import Comparison
from benchgate.records.environment import Environment, Host, Software
from benchgate.records.metric import INSTRUCTIONS, TIME
from benchgate.records.result import Measurement, Result, Sample
from benchgate.records.run import Attempt, Run, RunInfo, Shard
from benchgate.reports.history.series import print_history
from benchgate.reports.history.site import site_files
from benchgate.reports.markdown import run_markdown
from benchgate.reports.terminal import print_run

FACTOR = 10
MOST_GROWTH = 20
MOST_SECONDS = 60
NIGHTS = 10
WHEN = datetime(2026, 1, 1, tzinfo=UTC)
VERDICTS = ("unchanged", "inconclusive", "regressed", "skipped", "unchanged")
KINDS = (
    ("function", {}),
    ("grouped", {"language": "Python"}),
    ("fuser", {"fuser": "fuser3", "device": "cpu"}),
    ("command", {}),
)


def make_runs(count):
    """A comparison and a plain run, in which every reason differs and a tenth of cases fail."""
    samples = tuple(Sample(number, 1e-5 + number * 1e-8) for number in range(5))
    measured = tuple(Measurement(m, "wall", 1e-5, 0.01, 5, samples) for m in (TIME, INSTRUCTIONS))
    details = {"results": [{"kernelExecute": 5}]}
    results, comparisons = [], []
    for i in range(count):
        kind, params = KINDS[i % len(KINDS)]
        case = Case(kind, "ops", f"operator_{i}", params)
        if i % 10 == 9:
            results.append(Result(case, "failed", reason=f"ValueError: {i}"))
            comparisons.append(Comparison(case, TIME, "failed", f"ValueError: {i}", 0.02))
            continue
        results.append(Result(case, "ok", "head", "", measured, ("it was hot",), details))
        numbers = (0.02, 1 + i * 1e-7, 0.99, 1.03, 1e-5, 1e-5, 5)
        verdict = VERDICTS[i % len(VERDICTS)]
        comparisons.append(
            Comparison(case, TIME, verdict, f"reason {i}", *numbers, reproduce=f"--id {case.id}")
        )
    machine = Environment(Host("host", "Linux", "6", "x86_64"), Software("python", "3"), "f00d")
    plain = Shard(Attempt(), {"head": machine}, tuple(results))
    both = replace(
        plain,
        results=(*results, *(replace(result, side="base") for result in results)),
        comparisons=tuple(comparisons),
    )
    info = RunInfo("1", "scale", WHEN)
    return Run(replace(info, mode="pr"), (both,)), Run(info, (plain,))


def make_history(count):
    origins = tuple(
        Origin(f"{n}", "scale", WHEN, "local", f"{n:040}", WHEN, False, *["x"] * 12)
        for n in range(NIGHTS)
    )
    nights = np.arange(NIGHTS, dtype=np.int32)
    points = (1e-5 + nights * 1e-8, nights * 1e-3, np.ones_like(nights), nights, nights * 0)
    line = SuiteBranch("scale", "x", "x")
    series = tuple(
        Series(f"{i}", line, f"{i}", f"op{i}", f"ops::op{i}()", 1, TIME, "", "", "", *points)
        for i in range(count)
    )
    runs = tuple(StoredRun(origin.run_id, (origin,), {"ok": count}, ()) for origin in origins)
    return History(series, origins, ("",), runs)


def printed(function, what):
    console = Console(file=io.StringIO(), width=80)
    function(console, what)
    return console.file.getvalue()


def outputs(count):
    """By name, a function that makes the output and gives its size."""
    pr, plain = make_runs(count)
    history = make_history(count)
    writers = {name: resolve_name(each.write) for name, each in formats() if not each.is_folder}
    return {
        "terminal, pr": lambda: len(printed(print_run, pr)),
        "terminal, run": lambda: len(printed(print_run, plain)),
        "GitHub comment": lambda: len(run_markdown(pr, 65_536)),
        **{f"export {name}": lambda w=write: len(w(pr)) for name, write in writers.items()},
        "export html, run": lambda: len(writers["html"](plain)),
        "terminal, history": lambda: len(printed(print_history, history)),
        "site": lambda: sum(len(content) for _, content in site_files(history)),
    }


def measure(count):
    figures = {}
    for name, make in outputs(count).items():
        started = time.process_time()
        size = make()
        figures[name] = time.process_time() - started, size
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000, help="the larger run's size")
    cases = parser.parse_args().cases
    small, large = measure(cases // FACTOR), measure(cases)
    rows = []
    for name, (seconds, size) in large.items():
        what, figure = f"{name}: {cases:,} cases", f"{seconds:.1f} s, {size / 1e6:.2f} MB"
        rows.append((what, figure, f"at most {MOST_SECONDS} s", seconds <= MOST_SECONDS))
        growth = seconds / small[name][0]
        what = f"{name}: for {FACTOR} times the cases"
        rows.append((what, f"{growth:.1f}×", f"at most {MOST_GROWTH}×", growth <= MOST_GROWTH))
    report(rows)


if __name__ == "__main__":
    main()
