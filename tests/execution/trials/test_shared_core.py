import random

import pytest

from benchgate.execution.trials import shared_core
from benchgate.execution.trials.shared_core import SharingCheck, start_delay


@pytest.mark.parametrize(
    ("checks", "failed"),
    [
        ([(1.05, 1.05)] * 6, False),
        ([(1.0, 1.04)] * 6, True),
        ([(1.04, 1.0)] * 6, True),
        ([(1.4, 1.4)] * 6, True),
        ([(1.0, 1.3)] * 5 + [(1.0, 0.99)], False),
        ([(1.0, 1.3)] * 5, False),
    ],
    ids=["alike", "favours base", "favours head", "slows both", "noise", "too early"],
)
def test_sharing_fails_if_it_distorts_or_favours_a_side_in_every_check(checks, failed):
    check = SharingCheck()
    for base, head in checks:
        alone, piloted = {"base": [1.0], "head": [2.0]}, {"base": 1.0, "head": 2.0}
        check.add({"base": [base], "head": [2 * head]}, alone, piloted)
    assert check.failed == failed


def add(check, *slowdowns, alone=1.0, piloted=1.0):
    sides = ("base", "head")
    for each in slowdowns:
        shared, apart = ({side: [seconds] for side in sides} for seconds in (each, alone))
        check.add(shared, apart, dict.fromkeys(sides, piloted))
    return check


def test_one_check_is_enough_if_sharing_is_as_quick_as_the_calls_alone_and_the_pilot():
    assert not add(SharingCheck(), 1.05).wants_calls_alone


@pytest.mark.parametrize("first_alone", [1.0, 1.2], ids=["under the limit", "in a slow spell"])
def test_calls_that_seem_slowed_are_checked_until_a_warning_can_be_given(first_alone):
    check = add(SharingCheck(), 1.2, alone=first_alone)
    for _ in range(2):
        assert (check.wants_calls_alone, check.warnings) == (True, ())
        add(check, 1.2)
    assert not check.wants_calls_alone
    assert "about 20% longer" in check.warnings[0]


def test_a_machine_that_has_slowed_since_the_pilot_costs_checks_and_gives_no_warning():
    check = add(SharingCheck(), *[1.5] * 3, alone=1.5)
    assert (check.wants_calls_alone, check.failed, check.warnings) == (False, False, ())


@pytest.mark.parametrize(
    ("slowdowns", "call_seconds", "kernel_can", "tried"),
    [
        ([1.4] * 4, 0.15, True, True),
        ([1.4] * 2, 0.15, True, False),
        ([1.4, 1.4, 1.4, 1.1], 0.15, True, False),
        ([0.6] * 4, 0.15, True, False),
        ([1.4] * 4, 0.02, True, False),
        ([1.4] * 4, 0.15, False, False),
    ],
    ids=["slowed", "too early", "noise", "quicker", "short call", "old kernel"],
)
def test_long_slices_are_tried_for_a_long_call_that_sharing_keeps_slowing(
    monkeypatch, slowdowns, call_seconds, kernel_can, tried
):
    monkeypatch.setattr(shared_core, "can_lengthen_slices", lambda: kernel_can)
    check = add(SharingCheck(), *slowdowns, piloted=1.3)
    assert check.try_long_slices(call_seconds) == check.long_slices == tried


@pytest.mark.parametrize(("checks", "tried"), [(1, False), (2, True)])
def test_two_checks_are_enough_for_long_slices_if_the_pilot_agrees(monkeypatch, checks, tried):
    monkeypatch.setattr(shared_core, "can_lengthen_slices", lambda: True)
    assert add(SharingCheck(), *[1.4] * checks).try_long_slices(0.15) == tried


@pytest.mark.parametrize(("slowdown", "failed"), [(1.1, False), (1.4, True)])
def test_long_slices_must_pass_the_same_checks_and_are_tried_once(monkeypatch, slowdown, failed):
    monkeypatch.setattr(shared_core, "can_lengthen_slices", lambda: True)
    check = add(SharingCheck(), *[1.4] * 4)
    assert check.try_long_slices(0.15)
    assert check.wants_calls_alone
    add(check, *[slowdown] * 6)
    assert (check.try_long_slices(0.15), check.failed) == (False, failed)


@pytest.mark.parametrize(
    ("slowdowns", "long_slices", "said"),
    [
        ([1.4, 1.4, 1.1], False, "about 40% longer"),
        ([1.2], True, "about 20% longer"),
        ([1.2], False, None),
        ([1.05] * 4, False, None),
        ([], True, None),
    ],
)
def test_sharing_that_passed_but_slows_the_calls_is_warned_of(slowdowns, long_slices, said):
    check = add(SharingCheck(), *slowdowns)
    check.long_slices = long_slices
    assert [said in warning for warning in check.warnings] == [True] * bool(said)


@pytest.mark.parametrize(("sampling", "most"), [(0.2, 0.02), (60, 0.05)])
def test_the_second_side_starts_up_to_a_tenth_of_the_sampling_later(monkeypatch, sampling, most):
    monkeypatch.setattr(random, "uniform", random.Random(0).uniform)
    delays = [start_delay(sampling) for _ in range(200)]
    assert 0 <= min(delays) < 0.1 * most < 0.9 * most < max(delays) <= most
