"""``kind: grouped``: definitions in the style of PyTorch's ``benchmarks/instruction_counts``."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from benchgate.plugins import Export, Kind, refuse_empty


@dataclass(frozen=True)
class Options:
    path: Path
    metrics: tuple[Literal["time", "instructions"], ...] = ("time",)
    compile: bool | str = False
    """Adds the runtime ``torch.compile``: true for Inductor, or the name of a backend."""

    def __post_init__(self) -> None:
        refuse_empty(self, "metrics")


KIND = Kind(
    Options,
    cases=f"{__name__}.cases",
    exports={"instruction-counts": Export(f"{__name__}.export:export")},
)
