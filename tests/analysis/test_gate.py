import pytest

from benchgate.analysis.gate import exit_code
from benchgate.records.case import Case
from benchgate.records.comparison import Comparison
from benchgate.records.metric import TIME
from benchgate.records.result import Result

CASE = Case("function", "ops", "add")


@pytest.mark.parametrize(
    ("verdicts", "lenient", "strict"),
    [
        (["unchanged", "improved", "new", "removed", "skipped"], 0, 0),
        (["unchanged", "inconclusive"], 0, 1),
        (["improved", "regressed"], 1, 1),
        (["regressed", "failed"], 3, 3),
    ],
)
def test_the_highest_code_that_applies_is_given(verdicts, lenient, strict):
    comparisons = [Comparison(CASE, TIME, verdict, "", 0.02) for verdict in verdicts]
    assert (exit_code([], comparisons), exit_code([], comparisons, True)) == (lenient, strict)


def test_a_metric_that_is_not_gated_cannot_fail_the_gate():
    assert exit_code([], [Comparison(CASE, TIME, "regressed", "", 0.02, gated=False)]) == 0


@pytest.mark.parametrize("status", ["failed", "timeout"])
def test_only_heads_failures_count(status):
    assert [exit_code([Result(CASE, status, side)], []) for side in ("base", "head")] == [0, 3]
