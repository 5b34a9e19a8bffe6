"""Eight processes store nights of one branch at once while this one reads: STORE NIGHTS_EACH.

They are forked from here, before any thread exists, so that the imports are paid for once.
"""

import multiprocessing
import sys
from datetime import UTC, datetime
from pathlib import Path

import pandas  # noqa: F401

import benchgate.scribe.sender  # noqa: F401
from benchgate.disk import spool_folder
from benchgate.history.reading import read_history
from benchgate.pipeline.nightly import review_night
from benchgate.records.case import Case
from benchgate.records.comparison import Comparison
from benchgate.records.environment import Environment, Host, Revision, Software
from benchgate.records.metric import TIME
from benchgate.records.result import Measurement, Result
from benchgate.records.run import Attempt, Run, RunInfo, Shard
from benchgate.scribe.delivery import deliver
from benchgate.scribe.results import spool_results
from benchgate.store import index, runs
from benchgate.store.consolidate import consolidate
from benchgate.store.location import open_store
from benchgate.store.query import load

WRITERS = 8


def environment(commit):
    revision = Revision(f"{commit:040}", commit, branch="main")
    return Environment(Host("h", "Linux", "6", "x86"), Software("p", "3"), "m", revision=revision)


def night(number):
    """A run of two cases, and a paired run in which the night's own case regressed."""
    cases = [Case("function", "ops", name) for name in ("common", f"own {number}")]
    results = [Result(case, "ok", measurements=(Measurement(TIME, "wall", 1.0),)) for case in cases]
    head, now = {"head": environment(number + 1)}, datetime.now(UTC)
    slower = Comparison(cases[1], TIME, "regressed", "", 0.02, 2.0, 1.9, 2.1)
    paired = Shard(Attempt(), head | {"base": environment(0)}, tuple(results), (slower,))
    return (
        Run(RunInfo(f"run-{number:03}", "s", now), (Shard(Attempt(), head, tuple(results)),)),
        Run(RunInfo(f"pr-{number:03}", "s", now, "pr"), (paired,)),
    )


def write(url, numbers, together):
    store = open_store(url)
    for number in numbers:
        run, paired = night(number)
        consolidate(run.info, run.shards[0], Path(run.info.id))
        together.wait(200)
        runs.upload(store, run.info, Attempt(), Path(run.info.id))
        runs.merge(store, run.info, [Attempt()])
        index.update_index(store)
        together.wait(200)
        review_night(store, "suite.yaml", run, paired, lambda _: None)
        spool_results(run, spool_folder())
        deliver(spool_folder())


def main(url, each):
    index.PACK_RUNS = 3
    context = multiprocessing.get_context("fork")
    together = context.Barrier(WRITERS)
    writers = [
        context.Process(target=write, args=(url, range(n, WRITERS * each, WRITERS), together))
        for n in range(WRITERS)
    ]
    for writer in writers:
        writer.daemon = True
        writer.start()
    store, seen = open_store(url), set()
    while any(writer.is_alive() for writer in writers):
        assert not any(writer.exitcode for writer in writers)
        rows = load(store).groupby("run_id").size()
        assert set(rows) <= {2}, rows
        assert seen <= set(rows.index)
        if seen := set(rows.index):
            assert len(runs.read_run(store, "latest").results) == 2
        assert not read_history(store).unread
        writers[0].join(0.5)
    assert not any(writer.exitcode for writer in writers)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
