import pytest

from benchgate.records.result import Result
from benchgate.reports.summary import comparisons_outcome, run_outcome


@pytest.mark.parametrize(
    ("verdicts", "headline"),
    [
        (["unchanged", "improved", "new"], "No regression"),
        (["unchanged", "inconclusive"], "Inconclusive"),
        (["inconclusive", "failed"], "Could not measure"),
        (["failed", "regressed"], "Regression found"),
        (["new", "removed", "skipped"], "Nothing compared"),
        ([], "Nothing compared"),
    ],
)
def test_the_worst_verdict_sets_the_headline(records, verdicts, headline):
    outcome = comparisons_outcome([records.comparison("a", verdict) for verdict in verdicts])
    assert outcome.headline == headline
    assert (outcome.tone == "good") == (headline == "No regression")


def test_what_head_kept_from_being_compared_is_named_and_is_no_clean_pass(records, shown):
    escaped = [records.comparison(name, "removed", escaped=True) for name in "bcdef"]
    run = records.pr([records.comparison("a", "unchanged", 1.0), *escaped])
    assert run_outcome(run).tone == "unsure"
    for text in shown(run):
        assert "Not all compared" in text
        assert "Not compared: b(n=128), c(n=128), d(n=128) and 2 more" in text


def test_when_nothing_was_compared_the_cases_are_named(records):
    outcome = comparisons_outcome([records.comparison("a", "skipped")])
    assert str(outcome) == "Nothing compared: 1 skipped; not compared: a(n=128)"


def test_an_ungated_regression_does_not_count(records):
    comparisons = [
        records.comparison("a", "unchanged", 1.0),
        records.comparison("a", "regressed", 2.0, gated=False),
    ]
    assert str(comparisons_outcome(comparisons)) == "No regression: 1 unchanged"


def test_a_failure_counts_once_with_or_without_a_verdict(records):
    judged = records.comparison("a", "failed")
    results = [Result(judged.case, "failed"), Result(records.case("lost shard"), "failed")]
    assert run_outcome(records.run(results, [judged])).counts == "2 failed"
