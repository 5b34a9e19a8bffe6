"""What head kept from being compared."""

from dataclasses import replace
from pathlib import Path

import pytest

from benchgate.execution.processes.child import CaseError
from benchgate.execution.trials.trial import missing_side_verdict
from benchgate.pipeline.expanding import Expansion
from benchgate.pipeline.verdicts import has_escaped, only_in_base
from benchgate.records.case import Case
from benchgate.records.comparison import Comparison
from benchgate.records.metric import TIME
from benchgate.records.suite import Suite

CASE = Case("function", "ops", "add", source="1")
SKIP, CRASH = CaseError("head", "skipped", "no GPU"), CaseError("base", "failed", "it raised")
WORDY = CaseError("head", "skipped", "only head skips it, in the words of its author")


@pytest.mark.parametrize(
    ("errors", "before", "escaped"),
    [
        ({"head": SKIP}, CASE, True),
        ({"head": SKIP, "base": SKIP}, replace(CASE, source="0"), True),
        ({"head": SKIP, "base": SKIP}, replace(CASE, requires=("cpu",)), True),
        ({"head": SKIP, "base": SKIP}, CASE, False),
        ({"head": SKIP, "base": SKIP}, None, False),
        ({"head": WORDY, "base": WORDY}, CASE, False),
        ({"base": SKIP}, CASE, False),
        ({"base": CRASH}, CASE, True),
        ({"base": CRASH}, None, False),
    ],
)
def test_a_case_escapes_if_base_has_it_and_head_is_why_it_has_no_ratio(errors, before, escaped):
    comparison = Comparison(CASE, TIME, *missing_side_verdict(errors, base_ran=False), 0.02)
    assert has_escaped(comparison, before) == escaped


def test_a_case_or_a_metric_that_only_bases_suite_has_is_removed():
    gone = Case("function", "ops", "gone")
    expansion = Expansion(
        [CASE], {CASE.id: replace(CASE, counted=("instructions",)), gone.id: gone}
    )
    found = only_in_base(Suite("suite", Path("suite.yaml"), ()), expansion)
    assert [(c.case.name, c.metric.name, c.verdict, c.gated, c.escaped) for c in found] == [
        ("gone", "time", "removed", True, True),
        ("add", "instructions", "removed", True, True),
    ]
