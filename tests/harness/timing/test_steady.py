import pytest

from benchgate.harness.timing.steady import Block, find_steady, is_slowing


def blocks(seconds_at, duration=0.3):
    """Blocks of 20 calls, whose time is a function of the time since the first."""
    taken, now = [], 0.0
    while now < duration:
        taken.append(Block(20, seconds_at(now)))
        now += 20 * taken[-1].seconds
    return taken


def test_a_steady_case_needs_no_warm_up():
    steady = find_steady(blocks(lambda _: 1e-4))
    assert (steady.seconds, steady.warmup_calls, steady.settled) == (1e-4, 0, True)


def test_warm_up_covers_a_slow_start():
    steady = find_steady(blocks(lambda now: 1.3e-4 if now < 0.15 else 1e-4))
    assert steady.seconds == 1e-4
    assert 0.15 <= steady.warmup_seconds < 0.2
    assert steady.warmup_calls >= 0.15 / 1.3e-4


def test_a_burst_of_noise_later_on_is_not_warm_up():
    steady = find_steady(blocks(lambda now: 2e-4 if 0.1 < now < 0.2 else 1e-4))
    assert (steady.warmup_seconds, steady.seconds) == (0, 1e-4)


def test_a_case_that_keeps_speeding_up_has_not_settled():
    assert not find_steady(blocks(lambda now: 1e-4 / (1 + 20 * now))).settled


def test_a_compile_on_the_third_call_is_waited_for():
    calls = [Block(1, 1e-4), Block(1, 1e-4), Block(1, 5e-3), *blocks(lambda _: 1e-4)]
    steady = find_steady(calls)
    assert (steady.warmup_calls, steady.seconds) == (3, pytest.approx(1e-4))


def paced(pace_at, cost_at):
    """Blocks whose time is the machine's pace times the case's own cost."""
    moments = [index * 0.002 for index in range(150)]
    return [Block(20, 1e-4 * pace_at(now) * cost_at(now), pace_at(now)) for now in moments]


def test_a_machine_that_starts_slow_is_not_taken_for_warm_up():
    series = paced(lambda now: 1.5 if now < 0.15 or now > 0.28 else 1, lambda _: 1)
    assert find_steady(series).warmup_seconds == 0


def test_warm_up_is_seen_even_when_the_machine_slows_down_as_it_ends():
    series = paced(
        lambda now: 1.5 if 0.15 < now < 0.28 else 1, lambda now: 1.3 if now < 0.15 else 1
    )
    assert find_steady(series).warmup_calls >= 75 * 20


@pytest.mark.parametrize(
    ("seconds_at", "slowing"),
    [
        (lambda now: 1e-4 * (1 + now), True),
        (lambda now: 1e-4, False),
        (lambda now: 1.5e-4 if now > 0.2 else 1e-4, False),
        (lambda now: 1e-4 * (2 - now), False),
    ],
)
def test_only_a_rise_through_every_quarter_is_slowing(seconds_at, slowing):
    assert is_slowing(blocks(seconds_at)) is slowing


def test_a_slow_spell_does_not_hide_state_that_grows_steeply():
    assert is_slowing(
        blocks(lambda now: 1e-4 * (now + 1e-4) ** 0.5 * (1.5 if 0.14 < now < 0.23 else 1))
    )


def test_a_machine_that_slows_down_is_not_taken_for_a_case_that_does():
    assert not is_slowing([Block(20, 1e-4 * (1 + n / 100), 1 + n / 100) for n in range(100)])


def test_an_early_spike_is_warmed_past_though_a_busy_machine_slowed_the_calls_after_it():
    calls = [Block(1, seconds) for seconds in (0.02, 0.02, 0.02, 0.1, 0.04, 0.04, 0.04)]
    assert find_steady(calls).warmup_calls == 4


def test_a_spike_is_told_from_a_wait_for_a_core():
    def warmup_calls(*calls):
        return find_steady([Block(1, own + wait, queued=wait) for own, wait in calls]).warmup_calls

    assert warmup_calls(*[(0.02, 0.1)] * 3, (0.1, 0.02), *[(0.02, 0.1)] * 4) == 4
    assert warmup_calls(*[(0.02, 0.0)] * 3, (0.02, 0.1), *[(0.02, 0.0)] * 4) == 0
