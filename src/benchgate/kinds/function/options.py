from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Options:
    path: Path
    metrics: tuple[Literal["time", "instructions"], ...] = ("time",)
    """For the functions that do not name their own."""

    def __post_init__(self) -> None:
        if not self.metrics:
            raise ValueError("metrics is empty, so nothing would be measured; list time")
