"""How steady one metric of one case is on this machine."""

from dataclasses import dataclass

from benchgate.records.case import Case
from benchgate.records.comparison import Verdict
from benchgate.records.metric import Metric


@dataclass(frozen=True)
class CaseNoise:
    """What comparing a case with itself showed."""

    case: Case
    metric: Metric
    value: float | None
    noise: float | None
    """The standard deviation of a round's ratio."""
    detectable: float | None
    """The smallest slowdown, as a fraction, that ``pr`` can detect here."""
    verdict: Verdict
    reason: str
