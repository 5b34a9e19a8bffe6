"""An estimated ratio of a noisy metric, its intervals, and the verdict on it."""

import math
from dataclasses import dataclass

from scipy.special import stdtrit

from benchgate.analysis.gate import judge_ratio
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
    intervals = estimate.interval(), estimate.interval(error)
    return judge_ratio(estimate.ratio, *intervals, threshold, better, digits=1)


def uncertainty(estimate: Estimate) -> str:
    low, high = estimate.interval()
    return Reason.UNCERTAIN(low=low - 1, high=high - 1, digits=1)
