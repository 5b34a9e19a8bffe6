import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.analysis.paired import Noise
from benchgate.execution.trials.schedule import Costs, Schedule, slices, whole_rounds
from benchgate.harness.workload import Plan

CALLS = st.floats(1e-7, 100)


@settings(derandomize=True, deadline=None)
@given(st.floats(1e-7, 0.4), st.floats(0.85, 1.2))
def test_sides_that_are_nearly_alike_get_equal_loops_and_whole_turns(seconds, ratio):
    schedule = slices(Plan(seconds), ratio)
    assert schedule.loops["base"] == schedule.loops["head"] >= 1
    assert schedule.samples % 2 == 0


def test_a_call_of_seconds_runs_once_a_side_in_a_round():
    assert slices(Plan(30), 1) == Schedule({"base": 1, "head": 1}, samples=1)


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


def test_a_round_lasts_longer_the_slower_its_set_up():
    quick, slow = (slices(Plan(0.01), 1, Costs(seconds)) for seconds in (0.01, 5))
    assert not quick.lengthened
    assert slow.lengthened
    assert 1 < 2 * slow.samples * 0.01 < 5


def test_a_round_lasts_longer_if_its_noise_is_that_of_turns_and_not_of_processes():
    of_turns, of_processes = (
        slices(Plan(0.01), 1, Costs(2, noise=Noise(0.05, between))).samples
        for between in (0.005, 0.05)
    )
    assert of_turns > 4 * of_processes


@settings(derandomize=True, deadline=None)
@given(st.floats(1e-6, 0.1), st.floats(0, 1000))
def test_no_set_up_makes_a_round_outlast_its_limit(seconds, set_up):
    schedule = slices(Plan(seconds), 1, Costs(set_up, most_seconds=10))
    assert 2 * schedule.samples * schedule.loops["head"] * seconds < 10.5


@pytest.mark.parametrize(("gpu", "set_up", "samples"), [(0, 3, 20), (1, 3, 120), (1, 60, 200)])
def test_a_gpu_s_round_repays_its_context_up_to_a_second(gpu, set_up, samples):
    assert whole_rounds({"head": Plan(1e-3, gpu=bool(gpu))}, set_up).samples == samples


@pytest.mark.parametrize(
    ("seconds", "shares_core", "samples"),
    [(0.6, True, 1), (0.3, True, 2), (0.3, False, 4), (0.05, False, 6)],
)
def test_a_long_call_gets_fewer_samples_on_a_shared_core_than_in_turns(
    seconds, shares_core, samples
):
    assert slices(Plan(seconds, shares_core=shares_core), 1).samples == samples
