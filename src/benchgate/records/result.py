"""What measuring one case on one side gave."""

from dataclasses import dataclass, field
from typing import Any, Literal

from benchgate.records.case import Case
from benchgate.records.metric import Metric

Side = Literal["base", "head"]
"""One of the two versions under test. A run that compares nothing has only a head."""

Status = Literal["ok", "skipped", "failed", "timeout"]


@dataclass(frozen=True)
class Sample:
    """One metric's value from one timed block, or from a whole process, as with peak memory."""

    round: int
    value: int | float
    """For one call, in the metric's unit."""
    loops: int = 1
    """The calls in the block."""
    disturbed: bool = False
    """Taken while the process was kept off its core or the GPU was throttled."""


@dataclass(frozen=True)
class Measurement:
    metric: Metric
    method: str
    """How it was measured. Values from different methods are not comparable."""
    value: int | float
    """The median of the rounds."""
    spread: float | None = None
    """Between rounds: a robust standard deviation, as a fraction of the value."""
    rounds: int = 1
    samples: tuple[Sample, ...] = ()
    """In the order taken."""


@dataclass(frozen=True)
class Result:
    case: Case
    status: Status
    side: Side = "head"
    reason: str = ""
    """Why the status is not ok."""
    measurements: tuple[Measurement, ...] = ()
    warnings: tuple[str, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)
    """JSON fields that belong to the kind or the method."""
