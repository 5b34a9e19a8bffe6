"""``kind: fuser``: TorchScript graphs, timed under each fuser."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from benchgate.errors import InputError
from benchgate.plugins import Baseline, Export, Kind, check_threads, refuse_empty

Fuser = Literal[
    "no_fuser",
    "fuser0",
    "fuser1",
    "fuser2",
    "fuser3",
    "inductor",
    "nnc-static",
    "nnc-dynamic",
    "nvfuser",
]


@dataclass(frozen=True)
class Options:
    path: Path
    device: str | tuple[str, ...] | None = None
    """If None, each graph runs on the device that it was written for."""
    fusers: tuple[Fuser, ...] = ("no_fuser", "fuser0", "fuser1", "fuser2", "fuser3", "inductor")
    graphs: tuple[str, ...] | None = None
    """The exact names of the graphs to run, or None for all."""
    threads: int = 1

    def __post_init__(self) -> None:
        refuse_empty(self, "device", "fusers", "graphs")
        check_threads(self.threads)
        for device in self.devices:
            if not re.fullmatch(r"cpu|cuda(:(0|[1-9][0-9]?))?", device):
                raise InputError(f'device must be cpu, cuda or cuda:N, not "{device}"')

    @property
    def devices(self) -> tuple[str, ...]:
        return (self.device,) if isinstance(self.device, str) else tuple(self.device or ())


KIND = Kind(
    Options,
    cases=f"{__name__}.cases",
    exports={"userbenchmark": Export(f"{__name__}.export:export", names_targets=True)},
    baseline=Baseline("fuser", "no_fuser", row="graph", flag="fused"),
)
