import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.analysis.exact import judge_counts, moved_functions

REPEATS = st.lists(st.integers(0, 2**62), min_size=2, max_size=2)


@pytest.mark.parametrize(
    ("base", "head", "verdict"),
    [
        ([10_000, 10_000], [10_100, 10_100], "regressed"),
        ([10_000, 10_020], [10_060, 10_070], "regressed"),
        ([10_000, 10_000], [9_900, 9_900], "improved"),
        ([10_000, 10_000], [10_040, 10_040], "unchanged"),
        ([10_000, 10_000], [10_040, 10_060], "inconclusive"),
        ([10_000, 10_030], [10_000, 10_000], "inconclusive"),
        ([10_000, 10_000], [20_000, 20_060], "inconclusive"),
        ([10_000], [20_000], "inconclusive"),
        ([0, 0], [0, 0], "unchanged"),
        ([0, 0], [5, 5], "inconclusive"),
        ([-100, -100], [-200, -200], "inconclusive"),
        ([100, math.nan], [200, 200], "inconclusive"),
        ([100, 100], [math.inf, math.inf], "inconclusive"),
        ([2**63, 2**63], [2**64 - 1, 2**64 - 1], "regressed"),
    ],
)
def test_a_count_is_judged_only_if_it_repeats_within_half_the_threshold(base, head, verdict):
    assert judge_counts(base, head, 0.005).verdict == verdict


@settings(derandomize=True, deadline=None)
@given(REPEATS, REPEATS)
def test_the_ratio_lies_in_its_range_and_the_same_counts_raise_no_alarm(base, head):
    ruling = judge_counts(base, head, 0.005)
    assert ruling.ratio is None or ruling.low <= ruling.ratio * (1 + 1e-12) <= ruling.high * 1.001
    assert judge_counts(base, base, 0.005).verdict in ("unchanged", "inconclusive")


def test_functions_that_moved_come_largest_first_with_those_that_came_and_went():
    base = {"same": 9000, "grew": 100, "gone": 50, "jitter": 10}
    head = {"same": 9000, "grew": 400, "new": 200, "jitter": 11}
    moved = [(change.name, change.base, change.head) for change in moved_functions(base, head)]
    assert moved == [("grew", 100, 400), ("new", 0, 200), ("gone", 50, 0)]
