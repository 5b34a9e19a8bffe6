import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from benchgate.errors import InputError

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

_MAX_THREADS = 1024


@dataclass(frozen=True)
class Options:
    path: Path
    device: str | tuple[str, ...] | None = None
    """None runs each graph where it was written for."""
    fusers: tuple[Fuser, ...] = ("no_fuser", "fuser0", "fuser1", "fuser2", "fuser3", "inductor")
    graphs: tuple[str, ...] | None = None
    """Exact names; None is all."""
    threads: int = 1

    def __post_init__(self) -> None:
        for key, given in (
            ("device", self.device),
            ("fusers", self.fusers),
            ("graphs", self.graphs),
        ):
            if given is not None and not given:
                raise InputError(f"{key} is empty; give a value, or remove the key")
        for device in self.devices:
            if not re.fullmatch(r"cpu|cuda(:(0|[1-9][0-9]?))?", device):
                raise InputError(f'device must be cpu, cuda or cuda:N, not "{device}"')
        if not 1 <= self.threads <= _MAX_THREADS:
            raise InputError(f"threads must be from 1 to {_MAX_THREADS}, not {self.threads}")

    @property
    def devices(self) -> tuple[str, ...]:
        return (self.device,) if isinstance(self.device, str) else tuple(self.device or ())
