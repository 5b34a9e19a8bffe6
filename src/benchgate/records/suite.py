"""A suite, as read from its file: data only, with none of the user's code run."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchgate.records.metric import GATED_BY_DEFAULT

BENCHMARK_FOLDER = re.compile(r"bench|benches|benchmarks?|benchmarking|perf", re.IGNORECASE)
"""The names of folders that hold benchmarks, and no code under test."""
GATE_SETTINGS = ("threshold", "count_threshold", "gated_metrics", "budget", "require_compared")
"""The fields of a suite through which head could loosen its own gate."""


@dataclass(frozen=True)
class Entry:
    """One item under ``benchmarks:``."""

    kind: str
    options: dict[str, Any]
    """The kind's options, validated, as JSON values; paths are relative to the suite's folder."""
    where: str
    """``file:line``, for messages."""
    grid_size: int = 0
    """How many cases the suite file itself declares; the user's code may add others."""
    records: bool = False
    """Whether its file may call ``record``, and so have metrics of any name."""


@dataclass(frozen=True)
class Target:
    labels: tuple[str, ...] = ()
    shards: int = 1


@dataclass(frozen=True)
class Suite:
    name: str
    path: Path
    """The suite's file, absolute."""
    entries: tuple[Entry, ...]
    targets: dict[str, Target] = field(default_factory=dict)
    rounds: int = 5
    """Rounds of each case, in a run that compares nothing."""
    has_rounds_key: bool = False
    """Whether the file has the key ``rounds``, for a kind whose own default is not 5."""
    timeout: float = 300.0
    threshold: float = 0.02
    count_threshold: float = 0.005
    """The threshold of exact metrics; ``threshold`` is that of the noisy ones."""
    budget: float | None = None
    """Seconds that a comparison may spend on undecided cases; None scales it with the suite."""
    spawn: bool = False
    """Start each round as a new interpreter, for code that cannot run in a fork."""
    preload: tuple[str, ...] = ()
    """Installed libraries that fork servers import, so that rounds do not."""
    gated_metrics: tuple[str, ...] = GATED_BY_DEFAULT
    require_compared: bool = False
    """Fail a comparison in which head removes or skips a case, or in which none is compared."""
    env: dict[str, str] = field(default_factory=dict)
    pass_env: tuple[str, ...] = ()
    """Variables that benchmarks inherit, by name or as ``PREFIX*``."""
    import_paths: tuple[str, ...] = ()
    """Folders to import from, relative to the checkout's root; by default it and its ``src``."""
    data: tuple[str, ...] = ()
    """Files and folders, relative to the root, whose ignored parts both checkouts get links to."""
    build: tuple[str, ...] = ()
    """A command, as arguments, that runs in the root of each side's checkout."""
    expectations: str | None = None
    """A file of expected counts that gates each run, relative to the suite's folder."""


@dataclass(frozen=True)
class Selection:
    """A case is selected if it matches each filter that is given, by any of its values."""

    keywords: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    tokens: tuple[str, ...] = ()
