import hashlib
import itertools
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from benchgate.history.reading import read_history
from benchgate.pipeline.nightly import previous_commit, review_night
from benchgate.records.case import Case
from benchgate.records.comparison import Comparison
from benchgate.records.environment import Environment, Host, Revision, Software
from benchgate.records.metric import OWN_TIME, TIME
from benchgate.records.result import Measurement, Result
from benchgate.records.run import Attempt, Run, RunInfo, Shard
from benchgate.store.location import open_store
from benchgate.store.parquet import encode
from benchgate.store.results import results_table
from benchgate.store.runs import results_key


class Lab:
    """Stores made-up runs of one case. A commit is a number, or a real hash."""

    case = Case("function", "ops", "softmax", {"n": 8}, source="v1")

    def __init__(self, folder):
        self.folder, self.store = folder, open_store(str(folder / "store"))
        self.metric, self.count, self.told = TIME, 0, []
        self.code, self.accepted, self.unused = {}, "", ()
        self.paired_methods = itertools.cycle(["wall, interleaved", OWN_TIME])

    @staticmethod
    def hash(commit):
        return hashlib.sha1(b"%d" % commit).hexdigest() if isinstance(commit, int) else commit

    def environment(self, commit, date=None, torch="2.1", host="a", machine="m", **fields):
        revision = None
        if commit is not None:
            fields = {"branch": "main", "repository": "o/r"} | fields
            date = commit if date is None else date
            revision = Revision(self.hash(commit), 1_700_000_000 + date, **fields)
        software = Software("python", "3.12", torch)
        return Environment(Host(host, "Linux", "6", "x86"), software, machine, revision=revision)

    def keep(self, shard, mode, suite="nightly"):
        self.count += 1
        started = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=self.count)
        info = RunInfo(f"run-{self.count:04}", suite, started, mode)
        self.store.write(results_key(info.id), encode(results_table(info, shard)))
        return Run(info, (shard,))

    def result(self, value, side="head", method="wall", source="v1"):
        case = replace(self.case, source=source)
        if value is None:
            return Result(case, "failed", side, "raised")
        return Result(case, "ok", side, measurements=(Measurement(self.metric, method, value),))

    def run(self, commit, value, suite="nightly", method="wall", source="v1", **where):
        result = self.result(value, method=method, source=source)
        shard = Shard(Attempt(), {"head": self.environment(commit, **where)}, (result,))
        return self.keep(shard, "run", suite)

    def pair(self, base, head, ratio, verdict=None, width=0.005, **where):
        worse = (ratio > 1) == (self.metric.better == "lower")
        moved = "regressed" if worse else "improved"
        verdict = verdict or ("unchanged" if abs(ratio - 1) < 0.02 else moved)
        numbers = (ratio, ratio / (1 + width), ratio * (1 + width), 1.0, ratio)
        numbers = () if verdict == "failed" else numbers
        comparison = Comparison(self.case, self.metric, verdict, "", 0.02, *numbers)
        sides = {"base": self.environment(base, **where), "head": self.environment(head, **where)}
        method = next(self.paired_methods)
        value = None if verdict == "failed" else ratio
        results = (self.result(1.0, "base", method), self.result(value, method=method))
        comparison = replace(comparison, accepted=self.accepted)
        shard = Shard(Attempt(), sides, results, (comparison,), unused_acceptances=self.unused)
        return self.keep(shard, "pr")

    def base(self):
        base = previous_commit(self.store, "nightly", "main", "o/r")
        return next((commit for commit in self.code if self.hash(commit) == base), None)

    def night(self, commit, code=1.0, machine=1.0, paired=True, verdict=None, width=0.005, **more):
        """What the nightly flow does, where the case takes ``code`` times ``machine``."""
        self.code[commit] = code
        base, run = self.base(), self.run(commit, code * machine, **more)
        pair = None
        if paired and base not in (None, commit):
            pair = self.pair(base, commit, code / self.code[base], verdict, width)
        self.last = run, pair
        return self.review(run, pair)

    def review(self, run, pair):
        return review_night(self.store, "my suite.yaml", run, pair, self.tell)

    def tell(self, review):
        self.told += review.announced

    def history(self):
        return read_history(self.store, checkout=self.folder)

    def values(self):
        return sorted(series.values.tolist() for series in self.history().series)

    def changes(self):
        (series,) = self.history().series
        return series.changes


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCHGATE_SPOOL", str(tmp_path / "spool"))
    return Lab(tmp_path)
