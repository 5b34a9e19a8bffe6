"""Where something was measured. What could not be read is None or empty."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Host:
    hostname: str
    system: str
    kernel: str
    architecture: str
    cpu: str | None = None
    logical_cores: int | None = None
    physical_cores: int | None = None
    memory_bytes: int | None = None
    governor: str | None = None
    turbo: bool | None = None
    virtual: bool | None = None
    clock_mhz: float | None = None
    load: float | None = None
    """The one-minute load average."""


@dataclass(frozen=True)
class Gpu:
    vendor: Literal["nvidia", "amd"]
    index: int
    model: str
    uuid: str | None = None
    architecture: str | None = None
    """``sm_90`` or ``gfx942``."""
    driver: str | None = None
    memory_bytes: int | None = None
    memory_used_bytes: int | None = None
    clock_mhz: int | None = None
    max_clock_mhz: int | None = None
    memory_clock_mhz: int | None = None
    other_processes: int | None = None
    cores: tuple[int, ...] = ()
    """Those of its NUMA node."""


@dataclass(frozen=True)
class Software:
    """The interpreter under test."""

    executable: str
    python: str
    torch: str | None = None
    torch_commit: str | None = None
    cuda: str | None = None
    rocm: str | None = None
    packages: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Revision:
    """The code under test."""

    commit: str
    committed_at: int
    """The committer's date, in seconds since the epoch."""
    dirty: bool = False
    branch: str | None = None
    repository: str | None = None
    """``owner/name``, from the remote; never its credentials."""
    host: str | None = None
    """The remote's, if it may be a web site's."""


@dataclass(frozen=True)
class Environment:
    host: Host
    software: Software
    fingerprint: str
    """The same for the same hardware, whatever its hostname, clock readings or GPU index."""
    labels: tuple[str, ...] = ()
    gpus: tuple[Gpu, ...] = ()
    """Those that benchmarks can see, in the order that torch numbers them."""
    revision: Revision | None = None
    ci: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    """Those that benchmarks get, and that choose kernels or change how they run."""
