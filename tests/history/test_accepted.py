"""Nights, and the regressions that a team accepts."""

from dataclasses import replace

import pytest

from benchgate.history.backfilling import record_pair
from benchgate.history.state import PairedRun, update_state
from benchgate.records.acceptance import Acceptance
from benchgate.records.metric import OPERATOR_CALLS
from benchgate.records.run import Attempt
from benchgate.reports.history.site.overview import overview


def entry(lab, limit, run=""):
    return (Acceptance(case=lab.case.token, limit=limit, reason="worth it", run=run),)


def closings(lab):
    return [(found.closed, found.accepted) for found in lab.history().regressions]


def test_one_that_was_accepted_with_its_change_is_recorded_once_and_not_announced(lab):
    lab.night(0)
    lab.accepted = "worth it"
    lab.night(1, 2.0)
    lab.review(lab.run(2, 2.0), lab.pair(0, 2, 2.0))  # As from a base that was kept.
    assert (lab.told, closings(lab)) == ([], [("accepted", "worth it")])
    assert [change.cause for change in lab.changes()] == ["code"]


@pytest.mark.parametrize(("limit", "closed"), [(2.2, "accepted"), (1.5, None)])
def test_accepting_afterwards_closes_it_if_the_limit_covers_it(lab, limit, closed):
    lab.night(0)
    lab.night(1, 2.0)
    lab.unused = entry(lab, limit)
    lab.night(2, 2.0)
    assert [how for how, _ in closings(lab)] == [closed]


def test_an_entry_closes_the_regression_of_its_own_night_alone(lab):
    for commit, code in enumerate([1, 2, 3]):
        lab.night(commit, code)
    lab.unused = entry(lab, 2.2, lab.told[0].paired_run_id)
    lab.night(3, 3.0)
    assert closings(lab) == [("accepted", "worth it"), (None, "")]


@pytest.mark.parametrize("verdict", ["inconclusive", "failed"])
def test_an_entry_for_tonight_s_undecided_slowdown_does_not_close_an_older_one(lab, verdict):
    lab.night(0)
    lab.night(1, 1.2)
    lab.unused = entry(lab, 1.6)
    lab.night(2, 1.8, verdict=verdict)
    assert closings(lab) == [(None, "")]


def test_an_entry_that_one_shard_used_is_not_unused_for_the_other(lab):
    lab.night(0)
    lab.night(1, 1.2)
    lab.accepted = "worth it"
    paired = lab.pair(1, 2, 1.5)
    other = replace(paired.shards[0], attempt=Attempt(shard=1), results=(), comparisons=())
    shards = (*paired.shards, replace(other, unused_acceptances=entry(lab, 1.6)))
    lab.review(lab.run(2, 1.8), replace(paired, shards=shards))
    assert closings(lab) == [(None, ""), ("accepted", "worth it")]


def test_a_backfilled_step_that_was_accepted_says_so_and_leaves_the_site_green(lab):
    lab.run(0, 1.0)
    lab.run(1, 1.5)
    lab.accepted = "worth it"
    paired = lab.pair(0, 1, 1.5)
    record = PairedRun(paired.info.id, lab.hash(0), lab.hash(1))
    branch = lab.history().series[0].suite_branch
    update_state(lab.store, branch, lambda state: record_pair(state, record, paired))
    found = overview(lab.history())
    assert (found.changes[0][0].step.status, found.outcome.tone) == ("accepted: worth it", "good")


def test_a_night_s_change_in_an_ungated_count_is_a_step_at_once(lab):
    lab.metric = OPERATOR_CALLS
    lab.night(0, 66)
    run, paired = lab.run(1, 68), lab.pair(0, 1, 68 / 66)
    (shard,) = paired.shards
    ungated = replace(shard, comparisons=(replace(shard.comparisons[0], gated=False),))
    assert not lab.review(run, replace(paired, shards=(ungated,))).announced
    (series,) = lab.history().series
    assert [(change.index, change.cause) for change in series.changes] == [(1, "code")]
