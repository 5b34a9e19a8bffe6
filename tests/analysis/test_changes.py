import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.analysis import find_changes

NOISES = {
    "gaussian": lambda random: random.normal(size=100),
    "heavy": lambda random: random.standard_t(3, 100) / 3**0.5,
    "outliers": lambda random: random.normal(size=100) + 12 * (random.uniform(size=100) < 0.05),
}


def indexes(values):
    return [change.index for change in find_changes(values)]


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.slow
def test_flat_noise_is_quiet_and_steps_of_three_deviations_are_found(noise):
    random = np.random.default_rng(0)
    alarms = found = 0
    for _ in range(300):
        values, step = 100 + NOISES[noise](random), random.integers(10, 91)
        alarms += bool(indexes(values))
        values[step:] += random.choice([-3, 3])
        found += any(abs(index - step) <= 2 for index in indexes(values))
    assert alarms <= 3
    assert found >= 285


def test_steps_up_and_down_have_their_levels():
    values = np.repeat([1e-6, 1e-3, 5e-4], 20) * np.random.default_rng(0).normal(1, 0.01, 60)
    up, down = find_changes(values)
    assert (up.index, up.earliest, up.latest, down.index) == (20, 20, 20, 40)
    assert (up.before, up.after, down.after) == pytest.approx((1e-6, 1e-3, 5e-4), rel=0.02)


def test_the_range_of_a_faint_step_holds_the_truth():
    random = np.random.default_rng(0)
    batch = [find_changes(random.normal(size=100) + np.repeat([0, 1.5], 50)) for _ in range(100)]
    single = [changes[0] for changes in batch if len(changes) == 1]
    assert len(single) > 90
    assert np.mean([change.earliest <= 50 <= change.latest for change in single]) > 0.9


def test_gaps_are_passed_over_and_keep_their_places():
    assert indexes([1, None, 1, 1, math.nan, math.inf, 2, 2, None, 2]) == [6]


@pytest.mark.parametrize(
    "values",
    [[], [1], [1, 2], [0] * 50, [None] * 9, [1] * 30 + [9, 9], [1] * 20 + [9] * 3 + [1] * 20],
)
def test_too_little_or_nothing_lasting_is_no_change(values):
    assert indexes(values) == []


def test_two_modes_taken_at_random_are_noise():
    random = np.random.default_rng(0)
    batch = 100 + random.normal(size=(100, 100)) + 10 * (random.uniform(size=(100, 100)) < 0.4)
    assert sum(bool(indexes(values)) for values in batch) <= 3


def test_a_wild_outlier_hides_no_step():
    values = np.repeat([0.0, 6.0], 30) + np.random.default_rng(0).normal(size=60)
    values[9] = 1e12
    assert indexes(values) == [30]


@pytest.mark.filterwarnings("error")
@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.floats(), st.integers(1, 8)), max_size=12))
def test_any_numbers_give_ordered_changes_inside_the_series(stretches):
    values = [value for value, length in stretches for _ in range(length)]
    changes = find_changes(values)
    assert [change.index for change in changes] == sorted({change.index for change in changes})
    assert all(0 < c.earliest <= c.index <= c.latest < len(values) for c in changes)


def test_importing_the_package_loads_no_numpy():
    code = "import sys, benchgate.analysis; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_machine_that_turns_noisy_makes_no_step_and_hides_none():
    random = np.random.default_rng(0)
    noise = random.normal(size=(100, 100)) * np.repeat([0.005, 0.05], [70, 30])
    assert sum(bool(indexes(1 + row)) for row in noise) <= 8
    doubled = (1 + noise[:, :78]) * np.repeat([1, 2], [70, 8])
    assert sum(indexes(row) == [70] for row in doubled) >= 97


def test_a_step_between_a_constant_and_a_noisy_level_is_found():
    noisy = np.random.default_rng(0).normal(2, 0.02, (20, 10))
    assert all(indexes([*[1] * 60, *row]) == [60] for row in noisy)
    assert all(indexes([*row, *[0] * 10]) == [10] for row in noisy)


def test_a_table_is_refused():
    with pytest.raises(ValueError, match="one series"):
        find_changes(np.eye(9))
