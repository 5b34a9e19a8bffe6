"""The verdict on one metric of one case."""

from dataclasses import dataclass
from typing import Literal

from benchgate.records.case import Case
from benchgate.records.metric import Metric

Verdict = Literal[
    "regressed", "improved", "unchanged", "inconclusive", "new", "removed", "skipped", "failed"
]


@dataclass(frozen=True)
class Comparison:
    case: Case
    metric: Metric
    verdict: Verdict
    reason: str
    threshold: float
    ratio: float | None = None
    """Head over base, whichever direction is better; None where nothing was compared."""
    low: float | None = None
    high: float | None = None
    """With ``low``, the ratio's 95% interval."""
    base: int | float | None = None
    head: int | float | None = None
    rounds: int = 0
    gated: bool = True
    """Whether the verdict counts towards the exit code."""
    warnings: tuple[str, ...] = ()
    reproduce: str = ""
    """The command that measures this case again."""
    escaped: bool = False
    """Whether head kept a case of base's from being compared, as by removing or skipping it."""
    accepted: str = ""
    """The reason that was given for accepting this regression; empty if it is not accepted."""
    past_acceptance: bool = False
    """Whether the change accepts a regression of this metric, but a smaller one."""

    @property
    def fails_gate(self) -> bool:
        """Whether it is a gated regression that is not accepted."""
        return self.gated and self.verdict == "regressed" and not self.accepted


@dataclass(frozen=True)
class OperatorChange:
    """An operator or kernel whose count or own time, for one call of a case, moved."""

    name: str
    base_calls: float
    head_calls: float
    base_seconds: float
    head_seconds: float


@dataclass(frozen=True)
class FunctionChange:
    """A native function whose own instructions, for one call of a case, moved."""

    name: str
    base: float
    head: float


@dataclass(frozen=True)
class LineChange:
    """A line of the project whose cost in one call grew, with that of the work beneath it."""

    file: str
    line: int
    """Its number in head. It is 0, with no file, for cost that belongs to no line."""
    function: str
    source: str
    changed: bool
    """Whether the change added or edited it."""
    base: float
    head: float
    within: str = ""
    """The function, operator or reason of Dynamo's beneath it that grew most."""


@dataclass(frozen=True)
class Attribution:
    """The lines behind one metric's growth, the largest first."""

    metric: Metric
    added: float
    """By how much one call grew, as the verdict measured it."""
    lines: tuple[LineChange, ...]

    @property
    def unexplained(self) -> float:
        return self.added - sum(line.head - line.base for line in self.lines)


@dataclass(frozen=True)
class FlameFrame:
    """A frame of both sides' merged profiles. Its children follow it, one level deeper."""

    depth: int
    function: str
    file: str
    line: int
    source: str
    changed: bool
    base: float
    head: float
    """With ``base``, the seconds of one call in it and beneath it."""


@dataclass(frozen=True)
class Explanation:
    """What the profiler, or the instruction counter, saw of one regressed case."""

    case_id: str
    changes: tuple[OperatorChange, ...] = ()
    note: str = ""
    """What to make of it, or why there are no changes to show."""
    functions: tuple[FunctionChange, ...] = ()
    attributions: tuple[Attribution, ...] = ()
    """One for each metric that grew, with a time's first."""
    flame: tuple[FlameFrame, ...] = ()

    def lines_of(self, metric: str) -> tuple[LineChange, ...]:
        return next((each.lines for each in self.attributions if each.metric.name == metric), ())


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
