import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.reports import units


@pytest.mark.parametrize(
    ("value", "unit", "shown"),
    [
        (3.214e-6, "s", "3.21 µs"),
        (999.7e-6, "s", "1.00 ms"),
        (99.97e-3, "s", "100 ms"),
        (4000.0, "s", "4,000 s"),
        (0.0, "s", "0 ns"),
        (512, "B", "512 B"),
        (3 * 2**29, "B", "1.50 GiB"),
        (4.2e14, "FLOP/s", "420 TFLOP/s"),
        (2.5e9, "B/s", "2.50 GB/s"),
        (1500.0, "items/s", "1.50 k items/s"),
        (2**63 - 1, "instructions", "9,223,372,036,854,775,807 instructions"),
        (None, "s", "–"),
        (math.nan, "s", "–"),
    ],
)
def test_quantities_are_in_natural_units(value, unit, shown):
    assert units.quantity(value, unit) == shown


@settings(derandomize=True, deadline=None)
@given(st.floats(1e-12, 1e6))
def test_a_shown_time_is_within_rounding_of_the_value(seconds):
    number, unit = units.quantity(seconds, "s").split()
    size = {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1}[unit]
    assert float(number.replace(",", "")) * size == pytest.approx(seconds, rel=0.0051, abs=0)


def test_an_unbounded_interval_is_shown_as_unbounded():
    assert units.interval(0.0, math.inf) == "0–∞"
