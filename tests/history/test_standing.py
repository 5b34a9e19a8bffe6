"""What the site's headline makes of a store's latest runs."""

from dataclasses import replace

import pytest

from benchgate.records.case import Case
from benchgate.records.result import Result
from benchgate.records.run import Attempt, Shard
from benchgate.reports.history.site.overview import overview
from benchgate.store import runs
from benchgate.store.consolidate import consolidate


def headline(lab):
    outcome = overview(lab.history()).outcome
    return outcome.tone, outcome.headline


def run_filtered(lab, commit, value):
    """Store a run through the real merge, which records that it had a filter."""
    run = lab.run(commit, value)
    info, staged = (
        replace(run.info, suite_argument="a b.py", filtered=True),
        lab.folder / run.info.id,
    )
    (lab.folder / "store" / runs.results_key(info.id)).unlink()
    consolidate(info, run.shards[0], staged)
    runs.upload(lab.store, info, Attempt(), staged)
    runs.merge(lab.store, info, [Attempt()])


@pytest.fixture
def failing(lab):
    lab.run(0, 1.0)
    lab.run(1, 1.0)
    lab.run(2, None)
    return lab


def test_a_filtered_run_clears_only_the_failures_of_its_own_cases(failing):
    broken, failing.case = failing.case, Case("function", "ops", "other")
    run_filtered(failing, 3, 1.0)
    assert headline(failing) == ("unsure", "No open regressions, but 1 failure")
    failing.case = broken
    run_filtered(failing, 3, 1.0)
    assert headline(failing)[0] == "good"


def test_a_whole_run_clears_the_failure_of_a_case_that_is_gone(failing):
    failing.case = Case("function", "ops", "other")
    failing.run(3, 1.0)
    assert headline(failing)[0] == "good"


def test_the_newest_commit_counts_in_whatever_order_the_commits_were_run(failing):
    failing.run(-1, 1.0)
    assert headline(failing)[0] == "unsure"
    failing.run(3, 1.0)
    failing.run(-2, None)
    assert headline(failing)[0] == "good"


def test_a_whole_run_elsewhere_does_not_make_a_filtered_one_count_as_whole(failing):
    failing.case = Case("function", "ops", "other")
    run_filtered(failing, 3, 1.0)
    elsewhere = {"head": failing.environment(3, machine="another")}
    failing.keep(Shard(Attempt("gpu"), elsewhere, (failing.result(1.0),)), "run")
    assert headline(failing)[0] == "unsure"


def test_a_night_that_lost_every_shard_counts_only_until_the_next(lab):
    lab.night(0)
    lab.night(1)
    lost = Result(Case("shard", "local", "shard 1 of 1"), "failed", reason="it died")
    lab.keep(Shard(Attempt(), {}, (lost,)), "run")
    assert headline(lab) == ("unsure", "A latest run measured nothing")
    lab.night(2)
    assert headline(lab)[0] == "good"


def test_a_nightly_that_stopped_is_flagged_though_another_suite_ran_today(lab):
    lab.night(0)
    lab.night(1)
    lab.run(1, 1.0, branch="topic")
    lab.count += 24 * 90
    lab.run(2, 1.0, suite="other")
    assert headline(lab) == ("unsure", "A nightly run has stopped")
    nightly, topic = overview(lab.history()).stale
    assert (topic.due, topic.run.suite_branch.branch) == (None, "topic")
    (lab.folder / "store" / nightly.state_file).unlink()
    assert headline(lab)[0] == "good"


@pytest.mark.parametrize("edits", [[], [False], [True, True]])
def test_with_under_two_commits_it_says_that_nothing_was_compared(lab, edits):
    for commit, dirty in enumerate(edits):
        lab.run(commit, 1.0, dirty=dirty)
    assert headline(lab) == ("unsure", "Nothing compared yet")
    assert "benchgate backfill" in overview(lab.history()).outcome.counts


def test_a_step_in_plain_runs_has_a_command_with_their_suite(lab):
    for commit in range(8):
        run_filtered(lab, commit, 1.0 + (commit > 3))
    assert lab.changes()[0].bisect.startswith("benchgate bisect 'a b.py' --id")


def test_a_run_on_the_fleet_of_an_old_commit_clears_nothing_unless_it_is_a_night(lab):
    for commit, value in enumerate((1.0, 1.0, None)):
        lab.review(lab.run(commit, value), None)
    old = Shard(Attempt("default"), {"head": lab.environment(0)}, (lab.result(1.0),))
    lab.keep(old, "run")
    assert headline(lab)[0] != "good"
    lab.review(lab.run(0, 1.0), None)
    assert headline(lab)[0] == "good"
