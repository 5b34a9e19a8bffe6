"""``kind: compile_time``: scripts written for PyTorch's ``BenchmarkBase``."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from benchgate.errors import InputError
from benchgate.plugins import Export, Kind, refuse_empty

MetricName = Literal["time", "instruction_count", "compile_time_instruction_count"]


@dataclass(frozen=True)
class Options:
    path: Path
    """A script, or a folder of them."""
    metrics: tuple[MetricName, ...] | None = None
    """If None, each benchmark chooses its own."""
    iterations: int | None = None
    """If given, it replaces each benchmark's own number of iterations."""

    def __post_init__(self) -> None:
        refuse_empty(self, "metrics")
        if self.iterations is not None and self.iterations < 1:
            raise InputError(f"iterations must be 1 or more, not {self.iterations}")


KIND = Kind(
    Options,
    cases=f"{__name__}.cases",
    exports={"compile-time": Export(f"{__name__}.export:export")},
    expected_by_name=True,  # As a script writes them when it runs by itself.
    v3_record=f"{__name__}.dashboards:stored_v3_record",
    scribe_entries=f"{__name__}.dashboards:scribe_entries",
)
