"""Problems for the client in gemm.cpp, in the form that rrperf's suites have."""

import dataclasses
import functools
import hashlib
import os
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchgate import skip
from benchgate.harness.cache import cache_folder


@dataclasses.dataclass(unsafe_hash=True)
class GEMMRun:
    M: int = 256
    N: int = 256
    K: int = 256
    beta: float = 0.5
    trans_B: str = "N"
    mac_k: int = 64
    numOuter: int = 5
    output: Path | None = dataclasses.field(default=None, repr=False, compare=False)

    group = "gemm"

    def set_output(self, path: Path) -> None:
        self.output = path

    def command(self) -> list[str]:
        fields = dataclasses.asdict(self)
        fields["yaml"] = fields.pop("output")
        return [str(_client()), *(f"--{name}={value}" for name, value in fields.items())]


def all() -> Iterator[GEMMRun]:
    for size in (64, 128, 256):
        yield GEMMRun(M=size, N=size, K=size)
    yield GEMMRun(trans_B="T")
    yield GEMMRun(mac_k=8)


all_gfx120X = all


@functools.cache
def _client() -> Path:
    """A project would have its suite's ``build`` do this; an installed package has no checkout."""
    source = Path(__file__).with_suffix(".cpp")
    compiler = [*shlex.split(os.environ.get("CXX", "c++")), "-std=c++17", "-O3"]
    # By its place too, as `pr` refuses two checkouts that run one program.
    digest = hashlib.sha256(repr([compiler, source]).encode() + source.read_bytes()).hexdigest()
    client = cache_folder("gemm") / digest[:16]
    if not client.exists():
        draft = client.with_suffix(f".{os.getpid()}")
        try:
            subprocess.run([*compiler, source, "-o", draft], check=True)
        except FileNotFoundError:
            skip(f"there is no C++ compiler called {compiler[0]}; install one, or set CXX")
        draft.replace(client)
    client.touch()  # Or the cache would drop it after a week.
    return client
