import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.errors import InfrastructureError
from benchgate.execution.workspace import new_run
from benchgate.fleet.collecting import collect, require_whole
from benchgate.fleet.dispatch import Delivery
from benchgate.fleet.orders import Order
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


@pytest.fixture
def merged(tmp_path):
    """Merge a target whose shards each found so many cases; None is a lost shard."""
    store = open_store(str(tmp_path / "store"))

    def merged(*counts):
        order = Order(new_run("suite", False), "smoke", {"t": Target(shards=len(counts))})
        deliveries = []
        for index, count in enumerate(counts):
            attempt = Attempt("t", index)
            deliveries.append(Delivery(attempt, 0, finished=bool(count), setbacks=["it died"]))
            if count:
                part = share(Expansion(cases(count)), index, len(counts))
                results = tuple(Result(case, "ok") for case in part.cases)
                shard = Shard(
                    attempt,
                    {"head": MACHINE},
                    results,
                    expanded=part.expanded,
                    positions=part.positions,
                )
                consolidate(order.info, shard, tmp_path / str(index))
                runs.upload(store, order.info, attempt, tmp_path / str(index))
        run = collect(order, deliveries, store)
        runs.merge(store, order.info, [shard.attempt for shard in run.shards])
        return runs.read_run(store, order.info.id)

    return merged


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
