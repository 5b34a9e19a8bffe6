"""A store's history. Points are columns of arrays, since a year of a suite has millions."""

import hashlib
import json
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from benchgate.records.metric import Metric

Cause = Literal["code", "environment", "benchmark", "unconfirmed"]
"""What paired runs say of a step. ``environment`` includes the machine."""

DETACHED = "HEAD"


@dataclass(frozen=True)
class Line:
    """A line of development. Runs of different lines never share a series."""

    suite: str
    repository: str | None
    branch: str | None
    """``HEAD`` for a detached checkout, and None outside git."""

    def series_id(self, case_id: str, metric: str, method: str, fingerprint: str) -> str:
        identity = [self.suite, self.repository, self.branch, case_id, metric, method, fingerprint]
        return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Origin:
    """One machine's part in one run. The fields are the result columns of the same names."""

    run_id: str
    suite: str
    started_at: datetime
    target: str
    commit: str | None
    committed_at: datetime | None
    dirty: bool | None
    branch: str | None
    repository: str | None
    fingerprint: str | None
    """None, like the rest of the machine, for a shard that was lost."""
    hostname: str | None
    cpu: str | None
    gpu: str | None
    gpu_driver: str | None
    python: str | None
    torch: str | None
    torch_commit: str | None
    cuda: str | None
    rocm: str | None


@dataclass(frozen=True)
class Moved:
    """Something other than the code under test that differs across a change."""

    what: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class SeriesChange:
    index: int
    """The first point after the change."""
    before: float
    after: float
    ratio: float | None
    """After over before; None where the level before is zero."""
    worse: bool
    base: str | None
    head: str | None
    """The change is in ``base..head``. Both are None outside git."""
    moved: tuple[Moved, ...]
    cause: Cause = "unconfirmed"
    bisect: str = ""
    """The command that finds the commit; empty where there is nothing to look for."""


@dataclass(frozen=True, eq=False)
class Series:
    """The arrays have an item for each point, oldest commit first."""

    id: str
    line: Line
    case_id: str
    name: str
    token: str
    threads: int
    metric: Metric
    method: str
    fingerprint: str
    hardware: str
    """The fingerprint in words."""
    values: NDArray[np.float64]
    """The median of a point's runs."""
    spreads: NDArray[np.float64]
    """Between rounds, as a fraction of the value; NaN where it is not known."""
    runs: NDArray[np.int32]
    """How many runs a point stands for."""
    origins: NDArray[np.int32]
    """Indexes ``History.origins``: the first of a point's runs."""
    sources: NDArray[np.int32]
    """Indexes ``History.sources``."""
    changes: tuple[SeriesChange, ...] = ()

    @property
    def label(self) -> str:
        return self.token.partition("::")[2].removesuffix("()")


@dataclass(frozen=True)
class Regression:
    """A slowdown that a nightly paired run confirmed."""

    id: str
    line: Line
    series_id: str
    target: str
    case_id: str
    label: str
    token: str
    metric: Metric
    base: str
    head: str
    before: float | None
    after: float | None
    ratio: float
    low: float
    high: float
    run_id: str
    """The night's run, whose ``started_at`` is ``found_at``."""
    found_at: datetime
    paired_run_id: str
    bisect: str
    closed: Literal["mended", "removed"] | None = None
    closed_by: str | None = None
    """The commit of the night that closed it."""


@dataclass(frozen=True)
class Failure:
    token: str
    target: str
    status: str
    reason: str


@dataclass(frozen=True)
class StoredRun:
    id: str
    origins: tuple[Origin, ...]
    """Never empty; those with a commit come first."""
    counts: dict[str, int]
    """Cases by status, over all targets."""
    failures: tuple[Failure, ...]
    """The cases that failed or timed out."""


@dataclass(frozen=True, eq=False)
class History:
    series: tuple[Series, ...]
    origins: tuple[Origin, ...]
    sources: tuple[str, ...]
    """Digests of benchmarks' own code."""
    runs: tuple[StoredRun, ...]
    """Those of mode ``run``, oldest first. A run of uncommitted edits is here, but in no series."""
    regressions: tuple[Regression, ...] = ()
    """Open and closed, oldest first."""
    unread: tuple[str, ...] = ()
    """What is wrong with each damaged file. The history is without what those files held."""
