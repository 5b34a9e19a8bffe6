"""The rule that turns an estimated ratio into a verdict."""

import math
from dataclasses import dataclass

from scipy.special import stdtrit

from benchgate.records.comparison import Verdict
from benchgate.records.metric import Direction
from benchgate.records.reasons import Reason

FALSE_ALARM_RATE = 0.01
"""The chance, on identical code, of any alarm in a whole run."""

REPORTED_ERROR = 0.05
"""Reported intervals are 95% intervals."""


@dataclass(frozen=True)
class Estimate:
    """The logarithm of head over base, which follows Student's t."""

    center: float
    standard_error: float
    freedom: float

    @property
    def ratio(self) -> float:
        return math.exp(self.center)

    def interval(self, error: float = REPORTED_ERROR) -> tuple[float, float]:
        """Return the ratios between which the truth lies, but for a chance of ``error``."""
        half = min(50.0, -float(stdtrit(self.freedom, error / 2)) * self.standard_error)
        return math.exp(self.center - half), math.exp(self.center + half)


def judge(
    estimate: Estimate, threshold: float, better: Direction, error: float
) -> tuple[Verdict, str]:
    """Return a verdict and its reason; ``error`` is this test's share of the false-alarm rate."""
    adjusted_low, adjusted_high = estimate.interval(error)
    low, high = estimate.interval()
    rose = estimate.ratio > 1 + threshold and adjusted_low > 1 + threshold / 2
    fell = estimate.ratio < 1 - threshold and adjusted_high < 1 - threshold / 2
    if rose or fell:
        verdict: Verdict = "regressed" if rose == (better == "lower") else "improved"
        return verdict, Reason.PAST_THRESHOLD(
            change=abs(estimate.ratio - 1),
            digits=1,
            direction="higher" if rose else "lower",
            threshold=100 * threshold,
        )
    if 1 - threshold < low and high < 1 + threshold:
        return "unchanged", Reason.WITHIN_THRESHOLD(threshold=100 * threshold)
    return "inconclusive", uncertainty(estimate)


def uncertainty(estimate: Estimate) -> str:
    low, high = estimate.interval()
    return Reason.UNCERTAIN(low=low - 1, high=high - 1, digits=1)
