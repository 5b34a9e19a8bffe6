"""Our times and overhead beside torch.utils.benchmark.Timer, and how quick `--help` is.

The machine drifts by more than the 5% at stake, so each of our rounds is paired with a Timer run
just before or after it, in a fresh process on the same core.
"""

import contextlib
import multiprocessing
import os
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from targets import report
from torch.utils.benchmark import Timer

from benchgate.analysis.rounds import round_values
from benchgate.pipeline.expanding import capture, expand
from benchgate.pipeline.resolving import supervise_unrecorded
from benchgate.records.job import Job
from benchgate.records.metric import TIME
from benchgate.reports.units import quantity

ROUNDS = 80
SUITE = """
import torch
from benchgate import benchmark

@benchmark(params={"n": [4096, 65536]})
def add(n):
    x = torch.randn(n)
    return lambda: x + x

@benchmark(params={"n": [64, 192, 448]})
def matmul(n):
    x = torch.randn(n, n)
    return lambda: x @ x
"""


def with_timer(case, core):
    os.sched_setaffinity(0, [core])
    call = runpy.run_path(case.path)[case.name](**case.params)
    return Timer("call()", globals={"call": call}).blocked_autorange(min_run_time=0.1).median


def compare(trial, core):
    """Give our time, its ratio to Timer's, and a round's seconds outside its samples."""
    ratios, overheads = [], []
    trial.pilot()
    for number in range(ROUNDS):
        for ours in (number % 2, not number % 2):
            if ours:
                started = time.perf_counter()
                trial.run_alone(number + 1)
                took = time.perf_counter() - started
            else:
                with multiprocessing.get_context("fork").Pool(1) as pool:
                    theirs = pool.apply(with_timer, (trial.case, core))
        samples = [sample for sample in trial.samples["head"][TIME] if sample.round == number]
        ratios.append(round_values(samples)[number] / theirs)
        overheads.append(took - sum(sample.value * sample.loops for sample in samples))
    value = trial.result("head").measurements[0].value
    return value, statistics.median(ratios), statistics.median(overheads)


def help_seconds():
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "benchgate", "--help"], check=True, capture_output=True)
    return time.perf_counter() - started


def main():
    rows = []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("ops.py").write_text(SUITE)
        with supervise_unrecorded(Job("ops.py")) as supervisor:
            environments = capture(supervisor)
            for case in expand(supervisor).cases:
                trial = supervisor.runner(case.kind).open_trial(case, environments)
                value, ratio, overhead = compare(trial, supervisor.cores[0])
                title = f"{case.label}, {quantity(value, 's')}"
                rows += [
                    (f"{title}: over Timer's", f"{ratio:.3f}×", "within 5%", abs(ratio - 1) < 0.05),
                    (
                        f"{title}: overhead a round",
                        quantity(overhead, "s"),
                        "50 ms",
                        overhead < 0.05,
                    ),
                ]
    took = statistics.median(help_seconds() for _ in range(9))
    report([*rows, ("benchgate --help", quantity(took, "s"), "0.5 s", took < 0.5)])


if __name__ == "__main__":
    main()
