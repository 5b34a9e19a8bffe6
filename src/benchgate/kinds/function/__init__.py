"""``kind: function``: a file of ``@benchmark`` functions."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from benchgate.plugins import Kind, refuse_empty


@dataclass(frozen=True)
class Options:
    path: Path
    metrics: tuple[Literal["time", "instructions"], ...] = ("time",)
    """The metrics of the functions that do not name their own."""

    def __post_init__(self) -> None:
        refuse_empty(self, "metrics")


KIND = Kind(
    Options,
    cases=f"{__name__}.cases",
    counts_any_case=True,
    runs_file=True,
    can_record=True,
    file_marker=r"(?m)^\s*@[\w.]*\bbenchmark\b|(?<![\w.])(?<!def )(benchgate\.)?benchmark\(",
)
