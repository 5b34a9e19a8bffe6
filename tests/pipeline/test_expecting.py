from decimal import Decimal
from types import SimpleNamespace

import pytest

from benchgate.pipeline.expanding import Expansion, with_gated_counts
from benchgate.pipeline.expecting import loosened_expectations, shard_checks, with_base_margins
from benchgate.records.case import Case
from benchgate.records.expectation import Expectation
from benchgate.records.job import Job
from benchgate.records.metric import ALLOCATOR_INSTRUCTIONS, INSTRUCTIONS, TIME
from benchgate.records.result import Measurement, Result
from benchgate.records.suite import Suite


def case(name, **params):
    return Case("function", "ops", name, params, counted=("instructions",))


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
    assert findings(["Add(n = 1)"], results) == [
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
        ("skipped", "needs a GPU, says the benchmark in its own words", "MISSING RESULT"),
        ("ok", "", "MISSING RESULT"),
        ("failed", "needs a GPU", "MISSING RESULT"),
    ],
)
def test_only_the_want_of_a_gpu_excuses_a_missing_count(status, reason, finding):
    assert findings(["add"], [Result(case("add"), status, reason=reason)]) == [("add", finding)]


@pytest.fixture
def loosened(tmp_path):
    def suite(name, rows):
        (tmp_path / name).write_text(rows or "")
        return Suite("ops", tmp_path / "suite.yaml", (), expectations=rows and name)

    return lambda base, head: list(loosened_expectations(suite("b", base), suite("h", head)))


def test_each_way_that_head_loosens_base_s_file_is_a_warning(loosened):
    base = "".join(f"{name},count,1000,0.10\n" for name in "abcde")
    head = "a;count;1500;0,1\nb;count;1000;12,5%\nD;count;1000;10%\ne;count;900;5%\nf;count;1;0"
    assert loosened(base, head) == [
        "Head raises the expected count of a from 1,000 to 1,500 (+50.00%).",
        "Head widens the margin on the expected count of b from 10% to 12.5%.",
        "Head deletes the expected count of c.",
    ]
    assert loosened(base, None) == ["Head drops the suite's expectations, b."]
    assert loosened(None, head) == []


def test_a_file_loosened_throughout_does_not_flood_the_report(loosened):
    warnings = loosened("".join(f"n{i},count,1,0\n" for i in range(25)), "\n")
    assert warnings[10:] == ["Head loosens h in 15 more places."]


def test_head_may_move_a_value_or_narrow_a_margin_but_not_widen_one():
    def rows(value, **margins):
        return [Expectation(name, "count", value, Decimal(m)) for name, m in margins.items()]

    held = with_base_margins(rows(100, a="0.1", b="0.1"), rows(120, A="0.9", b="0.05", c="0.5"))
    assert held == rows(120, a="0.1", b="0.05", c="0.5")
