from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.analysis.expectations import check_all, check_one, refresh, spelled_as
from benchgate.records.expectation import Expectation


def row(value, margin, name="a"):
    return Expectation(name, "count", value, Decimal(margin))


@pytest.mark.parametrize(
    ("actual", "finding"), [(70, "WIN"), (71, "PASS"), (129, "PASS"), (130, "REGRESSION")]
)
def test_the_band_s_edges_pass_where_a_float_would_miss_them(actual, finding):
    check = check_one(row(100, "0.29"), actual)
    assert (check.finding, check.failed) == (finding, finding != "PASS")


def test_every_row_is_reported_after_a_missing_one_and_an_extra_result_passes():
    rows = [row(100, "0.1", "gone"), row(0, "0.1")]
    checks = check_all(rows, {("new", "count"): 5, ("a", "count"): 0})
    assert [(check.name, check.finding, check.failed, check.change) for check in checks] == [
        ("gone", "MISSING RESULT", True, None),
        ("a", "PASS", False, None),
        ("new", "MISSING REGRESSION TEST", False, None),
    ]


@pytest.mark.parametrize(
    ("actual", "refreshed"),
    [
        (1_020_000, 1_000_000),
        (1_020_001, 1_020_000),
        (980_000, 1_000_000),
        (979_999, 979_900),
        (123, 123),
        (None, 1_000_000),
    ],
)
def test_a_move_past_a_fifth_of_the_margin_is_refreshed_to_four_digits(actual, refreshed):
    counts = {} if actual is None else {("a", "count"): actual}
    assert refresh([row(1_000_000, "0.1")], counts) == [row(refreshed, "0.1")]


def test_letter_case_and_spacing_matter_only_where_they_tell_two_results_apart():
    keys = [(name, "count") for name in ("add(m=1, n=2)", "Mul", "mul", "sub")]
    rows = [row(1, "0", name) for name in ("ADD(m=1,n=2)", "MUL", "Sub", "sub")]
    assert [each.name for each in spelled_as(keys, rows)] == ["add(m=1, n=2)", "MUL", "Sub", "sub"]


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 2**63), st.integers(0, 2**63), st.decimals("0", "0.5", places=5))
def test_a_count_passes_against_the_row_refreshed_from_it(value, actual, margin):
    (refreshed,) = refresh([row(value, margin)], {("a", "count"): actual})
    assert not check_one(refreshed, actual).failed
