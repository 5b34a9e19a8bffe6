import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.execution.trials.schedule import Schedule, slices, whole_rounds
from benchgate.harness.workload import Plan

CALLS = st.floats(1e-7, 100)


@settings(derandomize=True, deadline=None)
@given(CALLS, st.floats(0.85, 1.2))
def test_sides_that_are_nearly_alike_get_equal_loops_and_whole_turns(seconds, ratio):
    schedule = slices(Plan(seconds), ratio)
    assert schedule.loops["base"] == schedule.loops["head"] >= 1
    assert schedule.samples % 2 == 0


@pytest.mark.parametrize("ratio", [0.1, 2, 7])
def test_unlike_sides_get_slices_of_equal_duration(ratio):
    loops = slices(Plan(1e-5), ratio).loops
    assert loops["head"] * ratio == pytest.approx(loops["base"], rel=0.05)


@settings(derandomize=True, deadline=None)
@given(st.floats(1e-7, 200e-6))
def test_a_round_of_a_quick_case_has_a_hundred_calls(seconds):
    schedule = slices(Plan(seconds), 1)
    assert schedule.samples * schedule.loops["head"] >= 100


@settings(derandomize=True, deadline=None)
@given(CALLS)
def test_a_whole_round_has_several_samples_however_slow_the_case(seconds):
    schedule = whole_rounds({"head": Plan(seconds)})
    assert schedule.samples >= 3
    assert schedule.loops["head"] >= 1


@settings(derandomize=True, deadline=None)
@given(CALLS)
def test_a_process_that_can_be_sampled_once_gives_one_call_and_nothing_unrecorded(seconds):
    schedule = whole_rounds({"base": Plan(seconds, once=True), "head": Plan(seconds, once=True)})
    assert schedule == Schedule({"base": 1, "head": 1}, samples=1, unrecorded=0)
