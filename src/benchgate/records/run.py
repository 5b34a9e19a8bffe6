"""A run, and the shards that it is merged from."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from benchgate.records.acceptance import Acceptance
from benchgate.records.comparison import Comparison, Explanation
from benchgate.records.environment import Environment
from benchgate.records.expectation import Check
from benchgate.records.result import Result, Side

DEFAULT_TARGET = "default"
"""The fleet's one target for a suite that names none."""
LOCAL_TARGET = "local"

Progress = Callable[[str, int, int], None]
"""A callback that takes what is being done, the steps that are finished, and the steps in all."""


def time_left(least: float, most: float = 0.0) -> str:
    """Word an estimate in seconds for ``Progress``: "about 40 s left", or "2 to 5 min left"."""
    scale, unit = (60, "min") if max(least, most) >= 180 else (1, "s")
    low, high = math.ceil(least / scale), math.ceil(most / scale)
    return f"{low} to {high} {unit} left" if high > low else f"about {low} {unit} left"


@dataclass(frozen=True)
class RunInfo:
    id: str
    """Letters, digits and dashes; ids sort by starting time."""
    suite: str
    started_at: datetime
    mode: Literal["run", "pr"] = "run"
    suite_argument: str = ""
    """The SUITE of a command that is typed in the repository's top folder."""
    filtered: bool = False
    """Whether it was asked for only some of the suite's cases."""
    store: str = ""
    """The ``--store`` that commands about this run need; empty if it is the default one."""


@dataclass(frozen=True)
class Attempt:
    """Names one try at one shard of a target."""

    target: str = LOCAL_TARGET
    shard: int = 0
    """Its index, from 0."""
    number: int = 0


@dataclass(frozen=True)
class Expanded:
    """All the cases of a target, as one shard found them before it took its share."""

    count: int
    digest: str


@dataclass(frozen=True)
class Shard:
    """The results of a shard: all that one attempt at it measured."""

    attempt: Attempt
    environments: dict[Side, Environment]
    results: tuple[Result, ...]
    comparisons: tuple[Comparison, ...] = ()
    explanations: tuple[Explanation, ...] = ()
    warnings: tuple[str, ...] = ()
    checks: tuple[Check, ...] = ()
    expanded: Expanded | None = None
    """None for a shard that was lost."""
    positions: dict[str, int] = field(default_factory=dict)
    """By id, where each of its cases comes in the target's expansion."""
    finished_at: datetime | None = None
    require_compared: bool = False
    """The suite's setting of that name."""
    unaffected: int = 0
    """How many cases ``--changed`` left out."""
    unused_acceptances: tuple[Acceptance, ...] = ()
    """Entries that head adds, for regressions that this comparison did not find."""


@dataclass(frozen=True)
class Run:
    info: RunInfo
    shards: tuple[Shard, ...]

    @property
    def results(self) -> list[Result]:
        """All results, target by target in the suite's order, however the cases were sharded."""
        targets = list(dict.fromkeys(shard.attempt.target for shard in self.shards))
        placed = [
            ((targets.index(shard.attempt.target), shard.positions.get(r.case.id, math.inf)), r)
            for shard in self.shards
            for r in shard.results
        ]
        return [result for _, result in sorted(placed, key=lambda pair: pair[0])]

    @property
    def comparisons(self) -> list[Comparison]:
        return [comparison for shard in self.shards for comparison in shard.comparisons]

    @property
    def explanations(self) -> list[Explanation]:
        return [explanation for shard in self.shards for explanation in shard.explanations]

    @property
    def checks(self) -> list[Check]:
        return [check for shard in self.shards for check in shard.checks]

    @property
    def warnings(self) -> list[str]:
        return [warning for shard in self.shards for warning in shard.warnings]
