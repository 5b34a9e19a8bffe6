import html
import io
import random
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from benchgate.history.records import (
    Failure,
    History,
    Moved,
    Origin,
    Regression,
    Series,
    SeriesChange,
    StoredRun,
    SuiteBranch,
)
from benchgate.records.case import Case
from benchgate.records.comparison import Comparison, Explanation, OperatorChange
from benchgate.records.environment import Environment, Gpu, Host, Revision, Software
from benchgate.records.metric import DEVICE_TIME, FLOPS, PEAK_DEVICE_MEMORY, PEAK_MEMORY, TIME
from benchgate.records.result import Measurement, Result, Sample
from benchgate.records.run import Attempt, Run, RunInfo, Shard
from benchgate.reports import terminal
from benchgate.reports.html import run_html
from benchgate.reports.markdown import run_markdown

ENVIRONMENT = Environment(
    Host("ci-7", "Linux", "6.8.0", "x86_64", "EPYC 9654", 16, 8, 2**36, virtual=True),
    Software("/usr/bin/python3", "3.12.4", "2.11.0", cuda="12.8"),
    "5d1c0ffee",
    gpus=(Gpu("nvidia", 0, "H100", architecture="sm_90", memory_bytes=80 * 2**30),),
    revision=Revision("b" * 40, 0),
)


class Records:
    """Builds the records that reports take."""

    @staticmethod
    def case(name, **params):
        return Case("function", "ops", name, params)

    @staticmethod
    def measurement(value, metric=TIME):
        noise = random.Random(value)
        samples = [Sample(i // 3, value * noise.gauss(1, 0.01)) for i in range(24)]
        return Measurement(metric, "wall", value, 0.012, 8, tuple(samples))

    def comparison(self, name, verdict, ratio=None, width=0.008, **fields):
        numbers = ratio and {
            "low": ratio - width,
            "high": ratio + width,
            "base": 20e-6,
            "head": 20e-6 * ratio,
        }
        comparison = Comparison(
            self.case(name, n=128),
            TIME,
            verdict,
            f"why {name} is so",
            0.02,
            ratio,
            reproduce=f"benchgate pr suite.py --base main -k {name}",
            **(numbers or {}),
        )
        return replace(comparison, **fields)

    @staticmethod
    def run(results=(), comparisons=None, explanations=(), warnings=(), suite="smoke"):
        mode = "run" if comparisons is None else "pr"
        sides = {"head": ENVIRONMENT}
        if mode == "pr":
            sides["base"] = replace(ENVIRONMENT, revision=Revision("a" * 40, 0))
        shard = Shard(Attempt(), sides, tuple(results), tuple(comparisons or ()), explanations)
        info = RunInfo("20260102-030405-ab12", suite, datetime(2026, 1, 2, tzinfo=UTC), mode)
        return Run(info, (replace(shard, warnings=warnings),))

    def pr(self, comparisons, **fields):
        results = [
            Result(c.case, "ok", side, measurements=(self.measurement(value),))
            for c in comparisons
            for side, value in (("base", c.base), ("head", c.head))
            if value and c.gated
        ]
        return self.run(results, comparisons, **fields)

    @staticmethod
    def on_two_targets(run):
        shards = (replace(run.shards[0], attempt=Attempt(name)) for name in ("h100", "mi300"))
        return replace(run, shards=tuple(shards))

    def saying(self, text):
        """A run in each mode with this text wherever a user's text can go."""
        case = Case("function", text, text, {text: text})
        results = [
            Result(case, "failed", reason=text, warnings=(text,)),
            Result(self.case(text), "ok", measurements=(Measurement(TIME, text, 1e-3),)),
        ]
        comparison = self.comparison(
            "x", "regressed", 1.2, case=case, reason=text, warnings=(text,), reproduce=text
        )
        explanation = Explanation(case.id, (OperatorChange(text, 1, 2, 1e-6, 2e-6),), text)
        return [
            self.run(results, warnings=(text,), suite=text),
            self.run(results, [comparison], (explanation,), (text,), suite=text),
        ]


@pytest.fixture(scope="session")
def records():
    return Records()


@pytest.fixture(scope="session")
def plain_run(records):
    gpu = {DEVICE_TIME: 1.2e-3, TIME: 1.25e-3, PEAK_MEMORY: 3 * 2**29}
    gpu |= {PEAK_DEVICE_MEMORY: 2**28, FLOPS: 4.2e14}
    results = [
        Result(records.case("add", n=128), "ok", measurements=(records.measurement(3.21e-6),)),
        Result(
            records.case("transformer_training_step", device="cuda", compiled=True),
            "ok",
            measurements=tuple(records.measurement(v, metric) for metric, v in gpu.items()),
            warnings=("the GPU was throttled",),
        ),
        Result(records.case("crash", n=1), "failed", reason="Traceback:\n  f()\nValueError: no"),
        Result(records.case("hang"), "timeout", reason="ran past 300 s"),
        Result(records.case("rocm_only"), "skipped", reason="needs rocm"),
    ]
    return records.run(results, warnings=("the machine is busy",))


@pytest.fixture(scope="session")
def pr_run(records):
    make = records.comparison
    memory = {"metric": PEAK_MEMORY, "gated": False, "base": 2**20, "head": 2**21}
    comparisons = [
        make("steady", "unchanged", 1.002),
        make("faster", "improved", 0.9),
        make("slower", "regressed", 1.05),
        make("noisy", "inconclusive", 1.01, 0.05),
        make("slowest", "regressed", 1.96, warnings=("the outputs differ",)),
        make("gone", "removed"),
        make("broken", "failed"),
        make("steady", "regressed", 2.0, **memory),
    ]
    change = OperatorChange("aten::copy_", 1, 3, 2e-6, 21e-6)
    explanation = Explanation(comparisons[4].case.id, (change,), "Head copies more often.")
    return records.pr(comparisons, explanations=(explanation,), warnings=("the machine is busy",))


@pytest.fixture(scope="session")
def printed():
    def capture(function, *arguments, width=80):
        console = Console(file=io.StringIO(), width=width, force_terminal=False)
        function(console, *arguments)
        return console.file.getvalue()

    return capture


@pytest.fixture(scope="session")
def shown(printed):
    """The words that a reader sees of a run: in the terminal, in Markdown and in HTML."""

    def words(run):
        pages = [MarkdownIt().enable("table").render(run_markdown(run)), run_html(run)]
        bodies = [page.rpartition("</style>")[2] for page in pages]
        texts = [html.unescape(re.sub(r"<[^>]*>", " ", body)) for body in bodies]
        texts.append(printed(terminal.print_run, run) + printed(terminal.print_explanations, run))
        return [" ".join(text.replace("\u2060", "").split()) for text in texts]

    return words


class Nights:
    """Builds the history of forty nights, with ``text`` wherever the machine's text can go."""

    count = 40

    def __init__(self, text="main"):
        self.text = text
        self.line = SuiteBranch(text, text, text)
        self.origins = tuple(map(self.origin, range(self.count)))

    @staticmethod
    def commit(night):
        return f"{night:02}c0ffee" * 5

    def origin(self, night):
        when = datetime(2020, 1, 1, tzinfo=UTC) + timedelta(days=night)
        where = (f"run-{night:02}", self.text, when, self.text, self.commit(night), when, False)
        return Origin(*where, *[self.text] * 12)

    def series(self, name, values=None, metric=TIME, changes=(), first=0):
        values = np.array(values or [1e-3] * (self.count - first), dtype=float)
        nights = np.arange(first, first + len(values), dtype=np.int32)
        return Series(
            *(f"{name} {metric.name}", self.line, f"id of {name}", name, f"ops::{name}()", 1),
            *(metric, self.text, "fingerprint", self.text, values, np.full(len(values), 0.0125)),
            *(np.ones_like(nights), nights, np.zeros_like(nights), tuple(changes)),
        )

    def change(self, night, ratio, cause="unconfirmed"):
        commits = (self.commit(night - 1), self.commit(night))
        moved = (Moved("torch", "2.12", self.text),)
        return SeriesChange(night, 1e-3, 1e-3 * ratio, ratio, ratio > 1, *commits, moved, cause)

    def regression(self, series, night, ratio=1.25, closed=None):
        origin = self.origins[night]
        return Regression(
            *("r", self.line, series.id, self.text, series.case_id, series.label, series.token),
            *(series.metric, self.commit(night - 1), origin.commit, 1e-3, 1e-3 * ratio),
            *(ratio, ratio - 0.01, ratio + 0.01, origin.run_id, origin.started_at, "pair"),
            *(f"benchgate bisect {series.name}", closed),
        )

    def history(self, series, regressions=(), failing=()):
        runs = []
        for night, origin in enumerate(self.origins):
            failure = Failure(
                "ops::crash()", self.text, "failed", f"{self.text} raised", "id of crash"
            )
            failures = (failure,) if night in failing else ()
            counts = {"ok": len(series), "failed": len(failures)}
            runs.append(StoredRun(origin.run_id, (origin,), counts, failures))
        return History(tuple(series), self.origins, ("",), tuple(runs), tuple(regressions))


@pytest.fixture(scope="session")
def nights():
    return Nights
