from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from benchgate.errors import InputError


@dataclass(frozen=True)
class Options:
    path: Path
    metrics: tuple[Literal["time", "instructions"], ...] = ("time",)
    compile: bool | str = False
    """Adds the runtime ``torch.compile``: true for Inductor, or the name of a backend."""

    def __post_init__(self) -> None:
        if not self.metrics:
            raise InputError("metrics is empty; list time, instructions or both")
