"""What the user asked for."""

from dataclasses import dataclass, field

from benchgate.records.run import Attempt
from benchgate.records.suite import Selection


@dataclass(frozen=True)
class Sides:
    """The two things to compare. With no base ref, both run the working tree as it is."""

    base: str | None = None
    head: str | None = None
    """None is the working tree, edits included."""
    base_python: str | None = None
    head_python: str | None = None


@dataclass(frozen=True)
class Checkout:
    """A commit in a clone that has no working tree of the user's."""

    clone: str
    commit: str
    branch: str | None = None


@dataclass(frozen=True)
class Job:
    """One run's request. A field that is None leaves the setting to the suite, or its default."""

    suite: str = "smoke"
    selection: Selection = field(default_factory=Selection)
    python: str | None = None
    store: str | None = None
    rounds: int | None = None
    sides: Sides | None = None
    threshold: float | None = None
    budget: float | None = None
    gate: tuple[str, ...] = ()
    """Metrics to gate beside the suite's."""
    strict: bool = False
    pull_request: int | None = None
    """The pull request on GitHub to comment on."""
    attempt: Attempt = field(default_factory=Attempt)
    shards: int = 1
    """How many shards the attempt's target has."""
    targets: int = 1
    checkout: Checkout | None = None
    changed: bool = False
    """Measure only the cases that run a file which differs between the sides."""
    judged_by_base: bool = False
    """Take thresholds from base, so that head cannot loosen its own gate."""
    require_compared: bool = False
    current_benchmarks: bool = False
    """Run the working tree's suite and benchmarks, and not those that the commits have."""
