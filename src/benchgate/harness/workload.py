"""What a kind implements in the interpreter under test, and the values that it exchanges."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypedDict

from benchgate.records.case import Case
from benchgate.records.metric import Metric


@dataclass(frozen=True)
class Reading:
    """One metric's value from one sample, as the case's process reports it."""

    metric: Metric
    method: str
    value: int | float
    loops: int = 1
    disturbed: bool = False


class Habits(TypedDict, total=False):
    """What a pilot saw a call do. It matters only beside the other side's, or the diff."""

    advances: str | None
    """What it keeps that makes one call unlike the next, such as "the count Trainer.step"."""
    first_only: list[tuple[str, str]]
    """The file and name of each function that the first call ran, and the last did not."""
    helped: bool
    """Whether other threads or processes did part of its work."""
    sets_threads: bool
    strides: list[list[int]]
    """The strides of the tensors that it returned."""


@dataclass(frozen=True)
class Plan:
    """What the pilot found out about a case, for the rounds to reuse."""

    seconds: float
    """Roughly what one call takes once steady."""
    warmup_calls: int = 0
    warmup_seconds: float = 0.0
    once: bool = False
    """Whether a process gives just one sample, of one call. The sides then alternate rounds."""
    prepared: bool = False
    """Whether an untimed step comes before each call. ``seconds`` then includes it."""
    gates: tuple[str, ...] = ()
    """Metrics that are gated whatever the suite says, as the case has no other."""
    cold: bool = False
    """Whether its processes must start with nothing imported but torch."""
    background: bool = False
    """Whether it has threads or processes that may run between its calls."""
    shares_gil: bool = False
    """Whether other Python threads were at work."""
    shares_core: bool = False
    """Whether both sides run at once on one core, and so must be timed by ``OWN_TIME``."""
    gpu: bool = False
    gpus: Sequence[int] = ()
    """The GPUs that it had tensors on, as torch numbers them."""
    technique: str | None = None
    """How device time is taken."""
    rates: dict[str, float] = field(default_factory=dict)
    """For each throughput metric, the amount that one call gets through."""
    output: list[Any] | None = None
    """A summary of what the first call returned."""
    inputs: list[Any] | None = None
    """A summary of the tensors and sizes that the callable held before its first call."""
    kept_bytes: float = 0.0
    """What each call allocates and never frees."""
    memory_calls: int | None = None
    """For a case that keeps memory, the number of calls after which its peak is read."""
    warnings: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    """Warnings that the calls may not do the work. The case is then never ``unchanged``."""
    habits: Habits = field(default_factory=Habits)
    details: dict[str, Any] = field(default_factory=dict)
    """JSON fields that the kind adds to the result."""


class Workload(Protocol):
    """A case that is set up. ``TimedCall`` is one for anything that is a call to Python.

    A process calls ``pilot``; or ``warm``, and then ``sample`` and ``finish``. If the workload has
    a ``call``, which takes no arguments, that is also counted and profiled.
    """

    def pilot(self, cores: Sequence[int]) -> Plan: ...

    def warm(self, plan: Plan) -> None: ...

    def sample(self, loops: int) -> Sequence[Reading]: ...

    def finish(self) -> Sequence[Reading]:
        """Return the readings that cover the whole process, such as peak memory."""


details: dict[str, Any] = {}
"""Fields that a kind adds to its case's result. They are read after the pilot's teardown."""


@dataclass(frozen=True)
class Count:
    """The instructions of one call."""

    instructions: int | float
    """The count, without the allocator's share where the counter can tell them apart."""
    allocator: int | float | None = None
    functions: dict[str, float] = field(default_factory=dict)
    """Each function's own share, where the counter knows it."""
    details: dict[str, Any] = field(default_factory=dict)
    """JSON fields that the kind adds to the result."""
    block_calls: int | None = None
    """How many calls ``count_calls`` chose to count together."""


class Counter(Protocol):
    """Counts the calling thread's instructions between ``start`` and ``stop``."""

    source: str

    def arm(self) -> None:
        """Get ready to count. Call it only after set-up, as it may slow all that follows."""

    def start(self) -> None: ...

    def stop(self) -> None: ...

    def take(self, calls: int = 1) -> Count:
        """Return what was counted since the last take, divided among so many calls."""

    def count_calls(self, call: Callable[[], object]) -> Count:
        """Warm a callable up, and return the count of one call."""

    def count_loop(self, run: Callable[[int], object]) -> Count:
        """Return the count of one pass of ``run(passes)``, a loop, less the cost of entering it."""


class Cases(Protocol):
    """A kind's module of cases. It needs ``expand`` and ``run``, and the rest only if it uses them.

    Each function raises InputError for what the user wrote wrongly, and calls ``skip`` for what the
    machine lacks.
    """

    def expand(self, options: Any, folder: Path) -> Iterable[Case]:
        """List an entry's cases. ``folder`` holds the suite."""

    def begin(self, header: str) -> None:
        """Do in a side server what ``Case.header`` stands for, so that its children need not."""

    def run(self, case: Case, measure: Callable[[Workload], None]) -> None:
        """Set a case up in its own process, and call ``measure`` once with its workload.

        ``measure`` returns when the process has been measured. It may be called from anywhere, such
        as a test runner's fixture. What follows it is teardown, and an error there fails the case.
        """

    def run_in_order(
        self, case: Case, measure: Callable[[Workload], None], next_case: Callable[[], Case]
    ) -> None:
        """Like ``run``, for a kind whose one process reaches case after case.

        ``next_case`` ends the case that has been measured, and returns the next one to go on to.
        """

    def count(self, case: Case, counter: Counter) -> Mapping[str, Count]:
        """Set a case up in its own process, and count each metric in ``case.counted``."""

    def prebuild(self, cases: Sequence[Case]) -> None:
        """Do the work that these cases share, and leave it in ``harness.cache``.

        It runs once for each side, before anything is measured. A case that it cannot build must
        fail by itself, when it is set up.
        """


# The ways to take device time, from the least demanding to the most:
# a call that allows one allows those before it.
DEVICE_TIME_METHODS = {
    "events": "events with host gaps",
    "queued": "events behind a blocking kernel",
    "graph": "events around a graph replay",
}


def least_demanding(a: str, b: str) -> str:
    """Return the technique that two sides can both use, given the one that each chose."""
    return min(a, b, key=list(DEVICE_TIME_METHODS).index)


@dataclass(frozen=True)
class Launch:
    """How to start an interpreter so that it can count instructions."""

    wrapper: list[str]
    """The command that goes before the interpreter, such as valgrind's."""
    python: str
    """The real interpreter, not a script that starts it, which valgrind would not follow."""
    variables: dict[str, str]
    """The whole environment."""
