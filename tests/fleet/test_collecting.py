import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.errors import InfrastructureError, InputError
from benchgate.execution.workspace.folder import new_run
from benchgate.fleet.assignment import Assignment
from benchgate.fleet.collecting import collect, merge_deployed, require_whole
from benchgate.fleet.orders import Order, post_order
from benchgate.pipeline.expanding import Expansion, take_share
from benchgate.records.case import Case
from benchgate.records.environment import Environment, Host, Software
from benchgate.records.job import Job
from benchgate.records.result import Result
from benchgate.records.run import Attempt, Shard
from benchgate.records.suite import Target
from benchgate.store import runs
from benchgate.store.consolidate import consolidate
from benchgate.store.location import open_store

MACHINE = Environment(Host("host", "Linux", "6", "x86_64"), Software("python", "3.11"), "print")


def cases(count):
    return [Case("function", "ops", "add", {"n": n}) for n in range(count)]


def share(whole, index, shards, targets=1):
    return take_share(whole, Job(attempt=Attempt("t", index), shards=shards, targets=targets))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 40), st.integers(0, 5), st.integers(1, 9), st.integers(1, 3))
def test_shards_divide_the_cases_and_the_false_alarm_rate_exactly(count, removed, shards, targets):
    both = cases(count + removed)
    whole = Expansion(both[:count], {case.id: case for case in both})
    parts = [share(whole, index, shards, targets) for index in range(shards)]
    taken = [case.id for part in parts for case in (*part.cases, *part.missing)]
    assert sorted(taken) == sorted(case.id for case in both)
    assert sum(part.error_share for part in parts) * targets == pytest.approx(1)
    assert len({part.expanded for part in parts}) == 1


class Deployed:
    """A run of one target in a store, as its agents leave it."""

    def __init__(self, folder, shards):
        self.folder, self.store = folder, open_store(str(folder / "store"))
        self.order = Order(new_run("suite", False), "smoke", {"t": Target(shards=shards)})
        self.id = self.order.info.id
        post_order(self.order, self.store)

    def upload(self, index, number=0, count=20, damaged=False):
        attempt, staged = Attempt("t", index, number), self.folder / f"{index}-{number}"
        part = share(Expansion(cases(count)), index, self.order.targets["t"].shards)
        results = tuple(Result(case, "ok") for case in part.cases)
        shard = Shard(
            attempt, {"head": MACHINE}, results, expanded=part.expanded, positions=part.positions
        )
        consolidate(self.order.info, shard, staged)
        runs.upload(self.store, self.order.info, attempt, staged)
        if damaged:
            self.store.write(f"runs/{self.id}/t/{staged.name}/results.parquet", b"PAR1")
        return Assignment(attempt, finished=True)

    def merge(self, *assignments):
        run = collect(self.order, assignments, self.store)
        runs.merge(self.store, self.order.info, [shard.attempt for shard in run.shards])
        return runs.read_run(self.store, self.id)


@pytest.fixture
def merged(tmp_path):
    """Merge a target whose shards each found so many cases; None is a lost shard."""

    def merged(*counts):
        run = Deployed(tmp_path, len(counts))
        return run.merge(*(run.upload(i, count=n) if n else died(i) for i, n in enumerate(counts)))

    return merged


def died(index, number=0):
    return Assignment(Attempt("t", index, number), lost=True, setbacks=["it died"])


def test_a_merged_run_has_each_case_once_in_the_suite_s_order(merged):
    run = merged(20, 20, 20)
    require_whole(run)
    assert [result.case for result in run.results] == cases(20)


def test_a_lost_shard_is_a_failed_row_that_says_how_much_is_missing(merged):
    run = merged(20, None)
    *kept, lost = run.results
    assert lost.status == "failed"
    assert lost.reason == f"it died; {20 - len(kept)} of the target's 20 cases have no result"
    with pytest.raises(InfrastructureError, match="shard 2 of 2 of t is missing"):
        require_whole(run)


def test_shards_that_found_different_cases_fail_their_target(merged):
    results = merged(20, 21).results
    assert [result.status for result in results] == ["failed", "failed"]
    assert "found different cases (20, 21)" in results[0].reason


def test_a_damaged_attempt_gives_way_to_an_earlier_one_or_to_a_failed_row(tmp_path):
    run = Deployed(tmp_path, 2)
    run.upload(0)
    whole, lost = run.merge(run.upload(0, 1, damaged=True), run.upload(1, damaged=True)).shards
    assert (whole.attempt.number, {result.status for result in whole.results}) == (0, {"ok"})
    assert lost.results[0].reason.startswith("its attempt 0 is damaged in the store; ")


def test_a_shard_that_uploaded_and_then_fell_silent_is_not_lost(tmp_path):
    run = Deployed(tmp_path, 1)
    run.upload(0)
    assert [result.case for result in run.merge(died(0, 1)).results] == cases(20)


def test_publish_finishes_a_deployed_run_from_the_store_alone(tmp_path, project):
    run = Deployed(tmp_path, 3)
    first = run.upload(0)
    with pytest.raises(InputError, match="shard 2 of 3 of t has uploaded nothing"):
        merge_deployed(run.id, run.store.url)
    collected = collect(run.order, [first, run.upload(1), died(2)], run.store)
    done = project.run("publish", run.id, "--store", run.store.url)
    assert done.returncode == 0, done.stderr
    assert runs.read_run(run.store, run.id).results == collected.results
    assert merge_deployed(run.id, run.store.url) in done.stdout
    assert merge_deployed("../runs/" + run.id, run.store.url) is None
