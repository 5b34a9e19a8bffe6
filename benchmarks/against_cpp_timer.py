"""Building 40 C++ snippets, beside torch.utils.benchmark.Timer.

Timer builds each snippet by itself, in about a minute, so it is sampled: one snippet, or as many
as the first argument says. Ours is a whole prebuild from an empty cache, with its process's start.
"""

import contextlib
import itertools
import statistics
import sys
import tempfile
import time
import timeit
from pathlib import Path

from targets import report
from torch.utils.benchmark import Language, Timer

from benchgate.pipeline.expanding import capture, expand
from benchgate.pipeline.measuring import prebuild
from benchgate.pipeline.resolving import supervise_unrecorded
from benchgate.records.job import Job
from benchgate.reports.units import quantity

SETUP = "auto x = torch::rand({4, 4}); auto y = torch::rand({4, 4});"
STATEMENTS = [
    f"x.{first}.{second};"
    for first, second in itertools.product(
        ("add(y)", "mul(2)", "mm(y)", "relu()", "t()", "softmax(0)", "clone()", "index({0})"),
        ("sum()", "view({-1, 4})", "to(torch::kDouble)", "gt(0.5)", "unsqueeze(0)"),
    )
]
DEFINITIONS = f"""
from core.api import GroupedSetup, GroupedStmts

setup = GroupedSetup(cpp_setup={SETUP!r})
BENCHMARKS = {{(stmt,): GroupedStmts(None, stmt, setup) for stmt in {STATEMENTS!r}}}
"""


def ours():
    """Give the seconds to build, the seconds to find it all cached, and the first case's time."""
    Path("snippets.py").write_text(DEFINITIONS)
    Path("suite.yaml").write_text("benchmarks: [{kind: grouped, path: snippets.py}]")
    with supervise_unrecorded(Job("suite.yaml")) as supervisor:
        environments, cases, took = capture(supervisor), expand(supervisor).cases, []
        for _ in range(2):
            started = time.perf_counter()
            assert not list(prebuild(supervisor, cases, lambda *_: None))
            took.append(time.perf_counter() - started)
        built = list(Path(".benchgate").rglob("cpp-snippets/*.json"))
        assert len(built) == len(STATEMENTS), f"only {len(built)} snippets were built"
        trial = supervisor.runner(cases[0].kind).open_trial(cases[0], environments)
        trial.pilot()
        trial.run_alone(3)
    return *took, trial.result("head").measurements[0].value


def theirs(stmt):
    timer = Timer(stmt, SETUP, timer=timeit.default_timer, language=Language.CPP)
    started = time.perf_counter()
    timer.timeit(1)
    return time.perf_counter() - started, timer.blocked_autorange(min_run_time=0.3).median


def main():
    sampled = STATEMENTS[: int(sys.argv[1]) if sys.argv[1:] else 1]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        cold, cached, call = ours()
        builds, calls = zip(*map(theirs, sampled), strict=True)
    total = statistics.mean(builds) * len(STATEMENTS)
    report(
        [
            (f"{len(STATEMENTS)} snippets: benchgate", quantity(cold, "s"), "", True),
            ("the same again, cached", quantity(cached, "s"), "", True),
            (f"Timer, from {len(sampled)} of them", quantity(total, "s"), "", True),
            ("Timer's build time over ours", f"{total / cold:.1f}×", "20×", total >= 20 * cold),
            (f"{STATEMENTS[0]} our time over Timer's", f"{call / calls[0]:.2f}×", "", True),
        ]
    )


if __name__ == "__main__":
    main()
