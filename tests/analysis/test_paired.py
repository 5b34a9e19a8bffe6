import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import trim_mean

from benchgate.analysis.paired import (
    LOOKS,
    MOST_SERVERS,
    SERVER_BIAS,
    RoundRatio,
    decide,
    estimate,
    group_for,
    noise_of,
    round_ratio,
    smallest_detectable,
)
from benchgate.analysis.verdict import FALSE_ALARM_RATE
from benchgate.records.result import Sample

ALARMS = ("regressed", "improved")


def rounds_of(values, overall=None):
    pairs = zip(values, values if overall is None else overall, strict=True)
    return [RoundRatio(typical, mean, group_for(n)) for n, (typical, mean) in enumerate(pairs)]


def verdict(values, better="lower"):
    return decide(rounds_of(values), 0.02, better, FALSE_ALARM_RATE).verdict


def simulate_case(draw, cases, ratio=1.0, noise=0.015, bias=0.004, shared=True):
    """Look as `pr` does, at heavy-tailed rounds whose servers each have a bias of their own."""
    biases, rounds, servers = draw.normal(0, bias, MOST_SERVERS), [], 2
    allowed = (0.0, 2) if shared else (SERVER_BIAS, MOST_SERVERS)
    for look in LOOKS:
        for number in range(len(rounds), look):
            uses = Counter(each.server for each in rounds)
            server = min(range(group_for(number), servers, 2), key=uses.__getitem__)
            typical = math.log(ratio) + biases[server] + noise * draw.standard_t(3)
            rounds.append(RoundRatio(typical, typical + 0.01 * draw.standard_t(2), server))
        decision = decide(rounds, 0.02, "lower", FALSE_ALARM_RATE / cases, *allowed)
        if decision.verdict != "inconclusive":
            break
        servers = MOST_SERVERS if decision.wants_servers else servers
    return decision


@pytest.mark.parametrize(("cases", "runs"), [(10, 1000), (1000, 30)])
@pytest.mark.slow
def test_at_most_one_run_in_a_hundred_of_identical_code_raises_an_alarm(cases, runs):
    draw = np.random.default_rng(cases)
    suites = [[simulate_case(draw, cases).verdict for _ in range(cases)] for _ in range(runs)]
    alarmed = sum(any(v in ALARMS for v in suite) for suite in suites)
    assert alarmed <= FALSE_ALARM_RATE * runs
    assert sum(suite.count("unchanged") for suite in suites) >= 0.95 * cases * runs


@pytest.mark.parametrize("cases", [10, 1000])
@pytest.mark.parametrize(("ratio", "least"), [(1.05, 0.85), (1.10, 0.95)])
@pytest.mark.parametrize(("bias", "shared"), [(0, True), (0.007, False)])
@pytest.mark.slow
def test_slowdowns_are_found_and_their_intervals_cover_them(cases, ratio, least, bias, shared):
    draw = np.random.default_rng(7)
    decisions = [simulate_case(draw, cases, ratio, bias=bias, shared=shared) for _ in range(600)]
    assert np.mean([d.verdict == "regressed" for d in decisions]) >= least
    assert np.mean([d.verdict == "unchanged" for d in decisions]) <= 0.005
    intervals = [d.estimate.interval() for d in decisions]
    assert np.mean([low <= ratio <= high for low, high in intervals]) >= 0.9


@pytest.mark.slow
def test_sides_with_servers_of_their_own_raise_no_more_alarms():
    draw = np.random.default_rng(11)
    verdicts = [simulate_case(draw, 10, bias=0.007, shared=False).verdict for _ in range(5000)]
    assert sum(v in ALARMS for v in verdicts) <= 5000 * FALSE_ALARM_RATE / 10


@pytest.mark.parametrize(("noise", "bias"), [(0.05, SERVER_BIAS), (0.015, 0.03)])
@pytest.mark.slow
def test_a_noisy_machine_or_very_biased_servers_raise_no_more_alarms_at_the_first_look(noise, bias):
    draw, cases, count = np.random.default_rng(13), 50, 20_000
    groups = [*map(group_for, range(LOOKS[0]))]
    values = draw.normal(0, bias, (count, 2))[:, groups] + draw.normal(0, noise, (count, LOOKS[0]))
    decisions = (
        decide(rounds_of(each), 0.02, "lower", FALSE_ALARM_RATE / cases, SERVER_BIAS, MOST_SERVERS)
        for each in values.tolist()
    )
    assert sum(d.verdict in ALARMS for d in decisions) <= count * FALSE_ALARM_RATE / cases


def test_four_rounds_that_agree_do_not_make_the_servers_bias_exactly_known():
    rounds = rounds_of([0.04, 0.0401, 0.0402, 0.0399])
    decision = decide(rounds, 0.02, "lower", FALSE_ALARM_RATE / 50, SERVER_BIAS)
    assert decision.verdict == "inconclusive"


@pytest.mark.parametrize(("change", "expected"), [(0.1, "inconclusive"), (0.3, "regressed")])
def test_two_servers_a_side_confirm_only_a_large_change(change, expected):
    rounds = rounds_of([change] * LOOKS[0])
    decision = decide(rounds, 0.02, "lower", FALSE_ALARM_RATE, SERVER_BIAS, MOST_SERVERS)
    assert decision.verdict == expected
    assert decision.wants_servers == decision.clear == (expected == "inconclusive")


@pytest.mark.slow
def test_noise_far_above_the_threshold_raises_no_more_alarms():
    draw = np.random.default_rng(3)
    verdicts = [simulate_case(draw, 1, noise=0.2).verdict for _ in range(1000)]
    assert sum(v in ALARMS for v in verdicts) <= 10


def test_one_process_a_side_is_inconclusive():
    assert verdict([math.log(2)]) == "inconclusive"


def test_constant_samples_are_unchanged():
    samples = [Sample(0, 1.0)] * 4
    rounds = [round_ratio(samples, samples, group_for(n)) for n in range(LOOKS[0])]
    decision = decide(rounds, 0.02, "lower", FALSE_ALARM_RATE)
    assert (decision.verdict, decision.estimate.interval()) == ("unchanged", (1, 1))


def test_an_alarm_waits_for_a_second_server():
    rounds = [RoundRatio(0.5, 0.5, 0)] * LOOKS[1]
    assert decide(rounds, 0.02, "lower", FALSE_ALARM_RATE).verdict == "inconclusive"


def test_a_large_change_is_decided_in_four_rounds():
    assert verdict([0.39, 0.41, 0.42, 0.40]) == "regressed"


def test_an_interval_far_past_the_threshold_is_clear_before_it_is_an_alarm():
    decision = decide(rounds_of([0.2, 0.33, 0.21, 0.32]), 0.02, "lower", FALSE_ALARM_RATE / 100)
    assert decision.estimate.interval() == pytest.approx((1.17, 1.45), abs=0.01)
    assert (decision.verdict, decision.clear) == ("inconclusive", True)


def test_a_large_change_is_not_given_up_for_two_bad_rounds():
    rounds = rounds_of(np.log([4.1, 0.74, 1.43, 1.29, 1.31, 1.48, 1.17, 1.24]))
    decision = decide(rounds, 0.02, "lower", FALSE_ALARM_RATE / 3, 0.007, 2)
    assert (decision.verdict, decision.rounds_needed) == ("inconclusive", 0)
    assert decision.clear


def test_noise_is_split_into_that_of_turns_and_that_of_rounds():
    draw = np.random.default_rng(2)
    turns = draw.normal(0, 0.01, (200, 1)) + draw.normal(0, 0.04, (200, 40))
    noise = noise_of([RoundRatio(float(np.median(t)), 0, 0, tuple(t)) for t in turns])
    assert (noise.within, noise.between) == pytest.approx((0.04, 0.01), rel=0.2)


def test_a_bias_that_one_server_has_is_never_an_alarm():
    values = [-0.08 if group_for(n) == 0 else 0.0 for n in range(LOOKS[-1])]
    assert {verdict(values[:look]) for look in LOOKS}.isdisjoint(ALARMS)


def test_throughput_that_halves_is_a_regression():
    halved = [math.log(0.5)] * LOOKS[1]
    assert (verdict(halved, "higher"), verdict(halved, "lower")) == ("regressed", "improved")


def test_a_change_below_the_threshold_is_no_alarm_however_certain():
    assert verdict([0.015] * LOOKS[-1]) == "unchanged"


def test_going_second_costs_both_sides_alike():
    base = [Sample(0, value) for value in (1.0, 1.5) * 3]
    head = [Sample(0, value) for value in (1.5, 1.0) * 3]
    assert round_ratio(base, head, 0) == RoundRatio(0, 0, 0)


def test_slow_samples_in_two_of_three_turns_leave_a_round_s_typical_ratio_alone():
    head = [Sample(0, value) for value in (1.5, 1.03, 1.03, 1.03, 1.03, 2.0)]
    found = round_ratio([Sample(0, 1.0)] * 6, head, 0)
    assert found.typical == pytest.approx(math.log(1.03))


@pytest.mark.parametrize("period", [1, 2])
def test_a_cost_on_every_call_or_every_second_is_found_at_its_size_among_bursts(period):
    draw = np.random.default_rng(period)

    def samples(cost):
        noise = draw.normal(0, 0.015, 32) + (draw.random(32) < 0.08) * draw.exponential(0.2, 32)
        paid = (np.arange(32) + draw.integers(period)) % period == 0
        return [Sample(0, value) for value in np.exp(noise) * (1 + cost * period * paid)]

    def compare():
        rounds = [round_ratio(samples(0), samples(0.06), group_for(n)) for n in range(LOOKS[2])]
        return decide(rounds, 0.02, "lower", FALSE_ALARM_RATE)

    decisions = [compare() for _ in range(50)]
    assert sum(each.verdict == "regressed" for each in decisions) >= 45
    assert np.mean([each.estimate.ratio for each in decisions]) == pytest.approx(1.06, abs=0.004)


def test_a_cost_that_the_median_hides_is_a_regression():
    base = [Sample(0, 1.0, 10)] * 12
    head = [Sample(0, 3.4 if index == 4 else 1.0, 10) for index in range(12)]
    rounds = [round_ratio(base, head, group_for(n)) for n in range(LOOKS[1])]
    decision = decide(rounds, 0.02, "lower", FALSE_ALARM_RATE)
    assert (decision.verdict, decision.estimate.ratio) == ("regressed", pytest.approx(1.2))


def test_turns_in_which_a_side_lost_its_core_are_not_typical():
    base = [Sample(0, 1.0)] * 8
    head = [*[Sample(0, 9.0, disturbed=True)] * 6, *[Sample(0, 1.0)] * 2]
    assert round_ratio(base, head, 0) == RoundRatio(0, pytest.approx(math.log(7)), 0)


def test_a_side_that_is_always_disturbed_is_still_measured():
    base, head = [Sample(0, 1.0)] * 8, [Sample(0, 2.0, disturbed=True)] * 8
    assert round_ratio(base, head, 0).typical == pytest.approx(math.log(2))


def test_the_smallest_detectable_change_is_found_nine_times_in_ten():
    size = smallest_detectable(0.03, LOOKS[3], 0.02, FALSE_ALARM_RATE)
    draw = np.random.default_rng(5)
    found = [verdict(draw.normal(math.log1p(size), 0.03, LOOKS[3]).tolist()) for _ in range(500)]
    assert 0.8 <= found.count("regressed") / 500 < 0.99


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(-1, 1), min_size=2, max_size=90))
def test_the_estimate_is_the_trimmed_mean_and_flips_with_the_sides(values):
    forward, backward = estimate(values), estimate([-value for value in values])
    assert forward.center == pytest.approx(trim_mean(values, 1 / 8), abs=1e-9)
    assert forward.interval()[0] == pytest.approx(1 / backward.interval()[1])


@pytest.mark.parametrize(
    ("base", "head", "expected"),
    [
        (1e-15, 1e-13, "regressed"),
        (1e99, 1e-99, "improved"),
        (2**64 - 1, 2**64 - 1, "unchanged"),
        (0, 0, "unchanged"),
        (0, 1e-6, "regressed"),
        (-5, -50, "inconclusive"),
        (1, math.inf, "inconclusive"),
        (math.inf, 1, "inconclusive"),
        (math.nan, math.nan, "inconclusive"),
    ],
)
def test_values_of_any_size_are_compared_and_those_with_no_ratio_are_not(base, head, expected):
    rounds = [round_ratio([Sample(n, base)], [Sample(n, head)], group_for(n)) for n in range(8)]
    for bias in (0, SERVER_BIAS):
        assert decide(rounds, 0.02, "lower", FALSE_ALARM_RATE, bias).verdict == expected


def test_a_round_that_is_not_a_number_is_not_trimmed_away():
    assert verdict([math.nan, *[0.0] * 11]) == "inconclusive"


def test_one_wild_round_does_not_pass_for_noise_between_rounds():
    calm = [RoundRatio(0.0, 0.0, 0, (0.02, -0.02, 0.0))] * 5
    wild = RoundRatio(0.3, 0.3, 0, (0.32, 0.28, 0.3))
    assert noise_of([*calm, wild]).between == noise_of(calm).between
