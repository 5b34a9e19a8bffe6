from decimal import Decimal
from types import SimpleNamespace

import pytest

from benchgate.pipeline.expanding import Expansion
from benchgate.pipeline.expecting import shard_checks
from benchgate.pipeline.gates import with_gated_counts
from benchgate.records.case import Case
from benchgate.records.expectation import Expectation
from benchgate.records.job import Job
from benchgate.records.metric import ALLOCATOR_INSTRUCTIONS, INSTRUCTIONS, TIME
from benchgate.records.result import Measurement, Result


def case(name, **params):
    return Case("function", "ops", name, params, spec={"counted": ["instructions"]})


def counted(case, value, side="head"):
    metrics = (TIME, INSTRUCTIONS, ALLOCATOR_INSTRUCTIONS)
    return Result(case, "ok", side, measurements=tuple(Measurement(m, "", value) for m in metrics))


def findings(names, results, elsewhere=(), shard=0):
    rows = [Expectation(name, "instructions", 100, Decimal("0.1")) for name in names]
    cases = [result.case for result in results if result.side == "head"]
    checks = shard_checks(rows, Expansion(cases, elsewhere=elsewhere), results, shard)
    return [(check.name, check.finding) for check in checks]


def test_head_s_counts_are_checked_by_label_and_those_with_no_row_are_reported():
    add = case("add", n=1)
    results = [counted(add, 100.4), counted(add, 500, "base"), counted(case("mul"), 1)]
    assert findings(["add(n=1)"], results) == [
        ("add(n=1)", "PASS"),
        ("mul", "MISSING REGRESSION TEST"),
    ]


def test_a_row_is_left_to_its_case_s_shard_and_one_of_no_case_to_the_first():
    assert findings(["add", "typo"], [], (case("add"),)) == [("typo", "MISSING RESULT")]
    assert findings(["add", "typo"], [counted(case("add"), 50)], shard=1) == [("add", "WIN")]


def test_so_is_the_row_of_a_case_that_is_counted_only_for_the_gate():
    suite = SimpleNamespace(gated_metrics=("instructions",))
    supervisor = SimpleNamespace(suite=suite, workspace=SimpleNamespace(job=Job()))
    expansion = Expansion([], elsewhere=(Case("function", "ops", "add"),))
    assert findings(["add"], [], with_gated_counts(supervisor, expansion).elsewhere) == []


@pytest.mark.parametrize(
    ("status", "reason", "finding"),
    [
        ("skipped", Case("", "", "", requires=("gpu",)).lacks(["cpu"]), "SKIPPED"),
        ("skipped", "there are no hardware counters and no valgrind", "MISSING RESULT"),
        ("ok", "", "MISSING RESULT"),
        ("failed", "needs a GPU", "MISSING RESULT"),
    ],
)
def test_only_the_want_of_a_gpu_excuses_a_missing_count(status, reason, finding):
    assert findings(["add"], [Result(case("add"), status, reason=reason)]) == [("add", finding)]
