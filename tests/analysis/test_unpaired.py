import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from benchgate.analysis.rounds import summarize
from benchgate.analysis.unpaired import BETWEEN_RUNS, compare_unpaired, have_a_case_in_common
from benchgate.errors import InputError
from benchgate.records.case import Case
from benchgate.records.environment import Environment, Host, Software
from benchgate.records.metric import FLOPS, PEAK_MEMORY, TIME, Metric
from benchgate.records.result import Result, Sample
from benchgate.records.run import Attempt, Shard

INSTRUCTIONS = Metric("instructions", "count", exact=True)
QUIET = np.array([1.0, 1.001, 0.999, 1.002, 0.998])


def measured(rounds, metric=TIME, name="case", method="wall", repeats=1, **fields):
    samples = [Sample(i, value) for i, value in enumerate(rounds) for _ in range(repeats)]
    case = Case("function", "ops", name, **fields)
    return Result(case, "ok", measurements=(summarize(metric, method, samples),))


def side(*results, cpu="Xeon", target="local"):
    host = Host("box", "Linux", "6", "x86_64", cpu=cpu)
    environment = Environment(host, Software("python", "3.12"), fingerprint=str(cpu))
    return [Shard(Attempt(target), {"head": environment}, results)]


def one(base, head, metric=TIME, **options):
    sides = side(measured(base, metric)), side(measured(head, metric))
    (comparison,), _ = compare_unpaired(*sides, **options)
    return comparison


@pytest.mark.parametrize(
    ("factor", "metric", "verdict"),
    [
        (1.1, TIME, "regressed"),
        (0.9, TIME, "improved"),
        (0.5, FLOPS, "regressed"),
        (2.0, FLOPS, "improved"),
        (1.01, TIME, "unchanged"),
        (1.019, TIME, "inconclusive"),
    ],
)
def test_the_verdict_follows_the_size_and_the_direction(factor, metric, verdict):
    comparison = one(QUIET, QUIET * factor, metric)
    assert (comparison.verdict, comparison.gated) == (verdict, True)
    assert comparison.low < comparison.ratio == pytest.approx(factor)


def test_the_interval_is_welchs_on_the_logarithms_with_the_smaller_sides_freedom():
    base, head = [1.0, 1.1, 0.95, 1.02], [1.3, 1.0, 1.6, 1.2]
    center = np.log(head).mean() - np.log(base).mean()
    welch = stats.ttest_ind(np.log(head), np.log(base), equal_var=False).statistic
    expected = stats.t.interval(0.95, 3, center, center / welch)
    comparison = one(base, head)
    assert [comparison.low, comparison.high] == pytest.approx(np.exp(expected))
    low, high = np.expm1(expected)
    assert comparison.reason == f"the change could be anywhere from {low:+.1%} to {high:+.1%}"


def test_more_samples_in_the_same_rounds_add_no_confidence():
    base, head = [1.0, 1.2, 0.8], [1.1, 1.3, 0.9]
    (many,), _ = compare_unpaired(*(side(measured(v, repeats=500)) for v in (base, head)))
    assert many.verdict == "inconclusive"
    assert many.low == pytest.approx(one(base, head).low)


@pytest.mark.parametrize("base", [[1.0], QUIET])
def test_one_process_on_a_side_is_inconclusive(base):
    comparison = one(base, [10.0])
    assert (comparison.verdict, comparison.low) == ("inconclusive", None)


@pytest.mark.parametrize("value", [0, 0.1, 2**63])
@pytest.mark.parametrize("between_runs", [0, BETWEEN_RUNS])
def test_constant_samples_are_unchanged(value, between_runs):
    comparison = one([value] * 3, [value] * 7, between_runs=between_runs)
    assert (comparison.verdict, comparison.low, comparison.high) == ("unchanged", 1, 1)


@pytest.mark.parametrize(("head", "verdict"), [(50, "improved"), (200, "regressed")])
def test_constants_that_differ_are_decided_and_a_time_says_that_it_may_be_a_tick(head, verdict):
    time, memory = (one([100] * 3, [head] * 3, metric) for metric in (TIME, PEAK_MEMORY))
    assert time.verdict == memory.verdict == verdict
    assert "coarse clock" in time.reason
    assert "clock" not in memory.reason + one(QUIET * 100, QUIET * head).reason


def test_a_value_with_no_logarithm_is_inconclusive():
    assert one([0, 0], [1, 1]).verdict == one([1, 1], [math.inf] * 2).verdict == "inconclusive"


def test_stored_runs_allow_for_drift_in_time_but_not_in_memory():
    def verdict(factor, metric=TIME):
        return one(QUIET, QUIET * factor, metric, between_runs=BETWEEN_RUNS).verdict

    assert [verdict(1.08), verdict(1.25)] == ["inconclusive", "regressed"]
    assert verdict(1.08, PEAK_MEMORY) == "regressed"


def test_exact_counts_have_a_tighter_threshold_and_must_repeat():
    options = {"metric": INSTRUCTIONS, "between_runs": BETWEEN_RUNS}
    assert one([1000, 1000], [1008, 1009], **options).verdict == "regressed"
    assert one([1000, 1000], [1003, 1003], **options).verdict == "unchanged"
    assert one([1000, 1004], [1100, 1100], **options).verdict == "inconclusive"


def test_not_even_force_compares_counts_from_different_sources():
    base = side(measured([1000, 1000], INSTRUCTIONS, method="callgrind"))
    head = side(measured([1150, 1150], INSTRUCTIONS, method="hardware counters"))
    (comparison,), _ = compare_unpaired(base, head, force=True)
    assert (comparison.verdict, comparison.ratio) == ("inconclusive", None)


def test_a_count_that_a_side_skipped_is_not_called_removed():
    timed = replace(measured(QUIET), details={"skipped_metrics": {"instructions": "no valgrind"}})
    both = timed.measurements + measured([1000, 1000], INSTRUCTIONS).measurements
    (_, count), _ = compare_unpaired(side(replace(timed, measurements=both)), side(timed))
    assert (count.verdict, count.reason) == ("skipped", "no valgrind")


def test_a_cases_own_threshold_wins():
    assert one(QUIET, QUIET * 1.1, threshold=0.2).verdict == "unchanged"
    sides = (side(measured(v, threshold=0.05)) for v in (QUIET, QUIET * 1.1))
    assert compare_unpaired(*sides, threshold=0.2)[0][0].verdict == "regressed"


def test_memory_beside_time_is_reported_and_not_gated():
    both = measured(QUIET).measurements + measured(QUIET, PEAK_MEMORY).measurements
    run = side(replace(measured(QUIET), measurements=both))
    gated = {c.metric.name: c.gated for c in compare_unpaired(run, run)[0]}
    assert gated == {"time": True, "peak_memory": False}


@pytest.mark.parametrize(
    ("base", "head", "verdict"),
    [
        (None, "ok", "new"),
        ("ok", None, "removed"),
        ("failed", "ok", "new"),
        ("timeout", "ok", "inconclusive"),
        ("skipped", "ok", "skipped"),
        ("ok", "skipped", "skipped"),
        ("ok", "timeout", "failed"),
        ("failed", "failed", "failed"),
        (None, "failed", "failed"),
    ],
)
def test_a_case_without_two_measurements_is_still_listed(base, head, verdict):
    def run(status):
        result = measured(QUIET)
        if status is None:
            return side()
        return side(result if status == "ok" else Result(result.case, status, reason="why"))

    (comparison,), _ = compare_unpaired(run(base), run(head))
    assert (comparison.verdict, comparison.ratio, comparison.gated) == (verdict, None, True)


@pytest.mark.parametrize(
    ("head", "difference"),
    [
        (side(measured(QUIET), cpu="EPYC"), "hardware.*Xeon.*EPYC"),
        (side(measured(QUIET, method="events")), "method of time.*wall.*events"),
        (side(measured(QUIET, Metric("time", "ms"))), "unit or direction of time"),
        (side(measured(QUIET, PEAK_MEMORY)), "metrics differ.*time.*peak_memory"),
    ],
)
def test_unlike_sides_are_refused_unless_forced(head, difference):
    with pytest.raises(InputError, match=f"{difference}.*--force"):
        compare_unpaired(side(measured(QUIET)), head)
    _, warnings = compare_unpaired(side(measured(QUIET)), head, force=True)
    assert "not interleaved" in warnings[0]
    assert "by force" in warnings[1]


def test_doubts_are_warned_of():
    base, head = (side(measured(QUIET, source=source), cpu=None) for source in "ab")
    (comparison,), warnings = compare_unpaired(base, head)
    assert "own code differs" in comparison.warnings[0]
    assert "does not name its CPU" in warnings[1]
    assert not have_a_case_in_common(base, side(measured(QUIET, name="x")))


def test_targets_are_compared_each_with_itself():
    fast = side(measured(QUIET), target="fast")
    slow, slower = (side(measured(QUIET * n), target="slow", cpu="Atom") for n in (5, 6))
    comparisons, _ = compare_unpaired(fast + slow, slower + fast)
    assert [(c.case.params["@"], c.verdict) for c in comparisons] == [
        ("fast", "unchanged"),
        ("slow", "regressed"),
    ]
    assert compare_unpaired(fast, side(measured(QUIET)))[0][0].verdict == "unchanged"


def test_a_pull_requests_run_stands_for_its_head():
    run = side(measured(QUIET), replace(measured(QUIET * 2), side="base"))
    assert compare_unpaired(run, side(measured(QUIET)))[0][0].verdict == "unchanged"


@pytest.mark.parametrize(
    ("rounds", "noise", "drift"), [((5, 5), 0.1, 0), ((2, 20), 0.1, 0), ((5, 5), 0.005, 0.05)]
)
@pytest.mark.slow
def test_identical_code_rarely_raises_any_alarm_in_a_suite(rounds, noise, drift):
    random = np.random.default_rng(0)

    def run(count):
        logs = noise * random.standard_t(3, (10, count)) + random.normal(0, drift, (10, 1))
        return side(*(measured(row, name=str(i)) for i, row in enumerate(np.exp(logs).tolist())))

    suites = (compare_unpaired(*map(run, rounds), between_runs=drift)[0] for _ in range(200))
    alarms = sum(any(c.verdict in ("regressed", "improved") for c in suite) for suite in suites)
    assert alarms <= 4


@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    *[st.lists(st.floats(1e-9, 1e3), min_size=2, max_size=6)] * 2,
    st.sampled_from([0, BETWEEN_RUNS]),
)
def test_swapping_the_sides_inverts_the_interval(base, head, between_runs):
    forward = one(base, head, between_runs=between_runs)
    backward = one(head, base, between_runs=between_runs)
    assert forward.low <= forward.ratio <= forward.high
    assert forward.low * backward.high == pytest.approx(1)


def test_with_no_time_every_result_of_the_first_metric_is_gated():
    def rates(second):
        values = {"rate[a]": 100, "rate[b]": second, "other": 1}
        found = [measured(QUIET * v, Metric(name, "", "higher")) for name, v in values.items()]
        return side(replace(found[0], measurements=tuple(r.measurements[0] for r in found)))

    comparisons, _ = compare_unpaired(rates(100), rates(50))
    assert [c.verdict for c in comparisons if c.gated] == ["unchanged", "regressed"]


def test_only_what_base_measured_has_escaped_when_head_skips_or_removes_it():
    skipped, removed, never = (measured(QUIET, name=name) for name in "abc")
    never = Result(never.case, "skipped")
    comparisons, _ = compare_unpaired(
        side(skipped, removed, never), side(Result(skipped.case, "skipped"), never)
    )
    assert [c.escaped for c in comparisons] == [True, True, False]


def test_constant_times_that_are_one_tick_apart_are_inconclusive():
    comparison = one([0.012] * 5, [0.013] * 5)
    assert comparison.verdict == "inconclusive"
    assert "one tick" in comparison.reason
