from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from benchgate.kinds.validation import refuse_empty


@dataclass(frozen=True)
class Options:
    path: Path
    metrics: tuple[Literal["time", "instructions"], ...] = ("time",)
    """The metrics of the functions that do not name their own."""

    def __post_init__(self) -> None:
        refuse_empty(self, "metrics")
