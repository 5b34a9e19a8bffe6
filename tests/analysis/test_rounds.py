import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.analysis.rounds import round_values, summarize
from benchgate.records.metric import TIME, Metric
from benchgate.records.result import Sample


def test_a_burst_of_noise_does_not_move_a_round():
    samples = [Sample(0, 9.0 if index == 3 else 1.0, loops=500) for index in range(20)]
    assert round_values(samples) == {0: 1.0}


def test_a_cost_paid_every_fiftieth_call_counts():
    samples = [Sample(0, 2.0 if index % 5 == 4 else 1.0, loops=10) for index in range(40)]
    assert round_values(samples)[0] == pytest.approx(1.2)


def test_disturbed_samples_are_left_out_unless_there_are_no_others():
    calm, disturbed = Sample(0, 1.0), Sample(0, 4.0, disturbed=True)
    assert round_values([calm, disturbed, disturbed]) == {0: 1.0}
    assert round_values([disturbed, disturbed]) == {0: 4.0}


def test_a_round_counts_once_however_many_samples_it_has():
    samples = [*[Sample(0, 9.0)] * 50, Sample(1, 1.0), Sample(2, 2.0)]
    measurement = summarize(TIME, "wall", samples)
    assert (measurement.value, measurement.rounds) == (2.0, 3)


def test_one_round_has_no_spread():
    assert summarize(TIME, "wall", [Sample(0, 1.0), Sample(0, 2.0)]).spread is None


def test_a_count_stays_exact():
    counts = [Sample(0, 2**63 + 1), Sample(1, 2**63 + 3)]
    assert summarize(Metric("instructions", "", exact=True), "counter", counts).value == 2**63 + 1


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.builds(
            Sample, st.integers(0, 3), st.floats(1e-9, 9), st.integers(1, 999), st.booleans()
        ),
        min_size=1,
    )
)
def test_the_value_lies_among_the_samples(samples):
    values = [sample.value for sample in samples]
    assert min(values) * 0.999 <= summarize(TIME, "wall", samples).value <= max(values) * 1.001
