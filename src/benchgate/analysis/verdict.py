"""An estimated ratio of a noisy metric, its intervals, and the verdict on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from scipy.special import stdtr, stdtrit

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
    low, high = adjusted = estimate.interval(error)
    verdict, reason = judge_ratio(
        estimate.ratio, estimate.interval(), adjusted, threshold, better, digits=1
    )
    if verdict in ("regressed", "improved"):
        reason = Reason.DECIDED_BY(why=reason, low=low - 1, high=high - 1)
    return verdict, reason


def least_error(estimate: Estimate, threshold: float) -> float:
    """Return the ``error`` above which ``judge`` finds a change, or infinity if it never does."""
    if 1 - threshold <= estimate.ratio <= 1 + threshold:
        return math.inf
    bound = math.log1p(math.copysign(threshold / 2, estimate.center))
    if not estimate.standard_error:
        return 0.0
    return 2 * float(
        stdtr(estimate.freedom, -abs(estimate.center - bound) / estimate.standard_error)
    )


def step_up(least_errors: Sequence[float], rate: float) -> float:
    """Return each test's share of a false-alarm rate (Benjamini and Hochberg, JRSS B 57, 1995).

    Among 100 tests it is a hundredth, or five hundredths if five tests would then raise an alarm.
    On identical code the chance of any alarm is still ``rate``. Where there are real changes, at
    most that share of the alarms is expected to be false.
    """
    each = rate / max(1, len(least_errors))
    passing = (k for k, error in enumerate(sorted(least_errors), 1) if error < k * each)
    return each * max(passing, default=1)


def uncertainty(estimate: Estimate) -> str:
    low, high = estimate.interval()
    return Reason.UNCERTAIN(low=low - 1, high=high - 1, digits=1)
