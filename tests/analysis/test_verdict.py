import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

from benchgate.analysis.verdict import Estimate, judge, least_error, step_up


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.integers(1, 200))
def test_the_step_up_rule_rejects_what_benjamini_and_hochberg_do(seed, count):
    errors = np.random.default_rng(seed).random(count) ** 8
    share = step_up(errors.tolist(), 0.01)
    assert ((errors < share) == (false_discovery_control(errors) < 0.01)).all()


@settings(derandomize=True, deadline=None)
@given(st.floats(-0.2, 0.2), st.floats(0.002, 0.1), st.integers(2, 50), st.floats(1e-6, 0.01))
def test_a_change_is_an_alarm_from_its_least_error_on(center, spread, freedom, error):
    found = Estimate(center, spread, freedom)
    least = least_error(found, 0.02)
    alarm = judge(found, 0.02, "lower", error)[0] in ("regressed", "improved")
    assert alarm == (least < error) or math.isclose(least, error, rel_tol=1e-6)
