import pytest
from fixtures.deployed import Deployed, cases, died, share
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.fleet.collecting import collect
from benchgate.pipeline.expanding import Expansion
from benchgate.pipeline.outcome import missing_shards
from benchgate.store import runs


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

    def merged(*counts):
        run = Deployed(tmp_path, len(counts))
        return run.merge(*(run.upload(i, count=n) if n else died(i) for i, n in enumerate(counts)))

    return merged


def test_a_merged_run_has_each_case_once_in_the_suite_s_order(merged):
    run = merged(20, 20, 20)
    assert not missing_shards(run)
    assert [result.case for result in run.results] == cases(20)


def test_a_lost_shard_is_a_failed_row_that_says_how_much_is_missing(merged):
    run = merged(20, None)
    *kept, lost = run.results
    assert lost.status == "failed"
    assert lost.reason == f"it died; {20 - len(kept)} of the target's 20 cases have no result"
    assert missing_shards(run) == f"shard 2 of 2 of t is missing: {lost.reason}."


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

    def publish(run_id=run.id):
        return project.run("publish", run_id, "--store", run.store.url)

    assert "shard 2 of 3 of t has uploaded nothing" in publish().stderr
    collected = collect(run.order, [first, run.upload(1), died(2)], run.store)
    done, again = publish(), publish()
    assert (done.returncode, again.returncode) == (0, 0), done.stderr
    assert runs.read_run(run.store, run.id).results == collected.results
    assert f"results/{run.id}.parquet" in done.stdout
    assert again.stdout == done.stdout
    assert "Scribe:  0 entries" in done.stdout
    assert not (project.folder / ".benchgate/runs").exists()
    assert "there is no run" in publish("../runs/" + run.id).stderr
