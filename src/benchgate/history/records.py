"""The records that make up a store's history."""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from benchgate.records.case import digest
from benchgate.records.comparison import LineChange
from benchgate.records.metric import Metric

Cause = Literal["code", "environment", "benchmark", "unconfirmed"]
"""Why a series changed, as far as paired runs show. ``environment`` includes the machine."""

Closing = Literal["mended", "removed", "accepted"]

DETACHED = "HEAD"


def label_of(token: str) -> str:
    return token.partition("::")[2].removesuffix("()")


@dataclass(frozen=True)
class SuiteBranch:
    """One suite on one branch of one repository. Each has its own series and nightly state."""

    suite: str
    repository: str | None
    branch: str | None
    """``HEAD`` for a detached checkout, and None outside git."""

    def series_id(self, case_id: str, metric: str, method: str, fingerprint: str) -> str:
        measured = (case_id, metric, method, fingerprint)
        return digest(self.suite, self.repository, self.branch, *measured)


@dataclass(frozen=True)
class Origin:
    """Where a value came from: its run, commit and machine. Each field is a result column."""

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
    accepted: str = ""
    """The reason for which it was accepted, if it was."""


@dataclass(frozen=True, eq=False)
class Series:
    """One metric of one case over commits, by one method on one kind of hardware.

    Each array has an item for each point, oldest commit first. They are arrays, and not records,
    because a year of a large suite has millions of points.
    """

    id: str
    suite_branch: SuiteBranch
    case_id: str
    name: str
    token: str
    threads: int
    metric: Metric
    method: str
    fingerprint: str
    hardware: str
    """The GPU and CPU that the fingerprint stands for."""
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
        return label_of(self.token)


@dataclass(frozen=True)
class ConfirmedStep:
    """A change in one series that a paired run found."""

    series_id: str
    base: str
    head: str
    before: float | None
    after: float | None
    ratio: float | None
    worse: bool
    accepted: str = ""
    """The reason for which it was accepted, if it was."""


@dataclass(frozen=True)
class Culprit:
    """The commit that caused a regression."""

    commit: str
    author: str
    subject: str


@dataclass(frozen=True)
class Regression:
    """A slowdown that a nightly paired run confirmed."""

    id: str
    suite_branch: Annotated[SuiteBranch, Field(alias="line")]
    """The alias is its name in stored files."""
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
    closed: Closing | None = None
    closed_by: str | None = None
    """The commit of the night that closed it."""
    lines: tuple[LineChange, ...] = ()
    """The few lines that explain most of it. Numbers are as in ``culprit``, or else ``head``."""
    closed_at: datetime | None = None
    accepted: str = ""
    """The reason, if it was closed as accepted."""
    past_acceptance: bool = False
    """Whether an acceptance covers a smaller slowdown of this metric, but not this one."""
    suspects: tuple[str, str] | None = None
    """The last commit that is known to be fast, and the first that is known to be slow."""
    culprit: Culprit | None = None
    bisect_note: str = ""
    """Why the night's bisecting named no commit, or what it left unexplained."""

    @property
    def narrowest_range(self) -> tuple[str, str]:
        """The two commits between which the cause lies: ``suspects``, or else base and head."""
        return self.suspects or (self.base, self.head)

    @property
    def size(self) -> float:
        """The logarithm of its ratio, without the sign, so that slowdowns add."""
        return abs(math.log(self.ratio))


@dataclass(frozen=True)
class Failure:
    token: str
    target: str
    status: str
    reason: str
    case_id: str = ""
    """Empty for a shard that was lost."""


@dataclass(frozen=True)
class StoredRun:
    id: str
    origins: tuple[Origin, ...]
    """Never empty; those with a commit come first."""
    counts: dict[str, int]
    """Cases by status, over all targets."""
    failures: tuple[Failure, ...]
    """The cases that failed or timed out."""
    assigned: SuiteBranch | None = None
    """The branch that it counts towards, if that is known to be other than its origin's."""
    only: frozenset[str] | None = None
    """The ids of its cases, if a filter chose them. It is read only for a branch's latest runs."""
    position: int = 0
    """Where it comes among its branch's commits."""

    @property
    def suite_branch(self) -> SuiteBranch:
        first = self.origins[0]
        return self.assigned or SuiteBranch(first.suite, first.repository, first.branch)

    @property
    def started_at(self) -> datetime:
        return self.origins[0].started_at


@dataclass(frozen=True, eq=False)
class History:
    series: tuple[Series, ...]
    origins: tuple[Origin, ...]
    sources: tuple[str, ...]
    """Digests of benchmarks' own code."""
    runs: tuple[StoredRun, ...]
    """The runs of mode ``run``, oldest first. One of uncommitted edits is here but in no series."""
    regressions: tuple[Regression, ...] = ()
    """Open and closed, oldest first."""
    unread: tuple[str, ...] = ()
    """A message for each damaged file. What those files held is missing from the history."""
    nightly: frozenset[SuiteBranch] = frozenset()
    """The branches that have had a nightly run."""
    store: str = ""
    """The ``--store`` that commands about its runs need."""
