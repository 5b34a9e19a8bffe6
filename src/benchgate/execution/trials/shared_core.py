"""Whether two sides that run at once on one core measure what each would take by itself."""

import math
import statistics
from collections.abc import Mapping, Sequence

from benchgate.execution.trials.shared_imports import Trace
from benchgate.harness.workload import Plan
from benchgate.records.result import Side

_LONG_CALL_SECONDS = 0.008
"""Sides share a core if their calls are at least this long, and so span the kernel's slices."""
_CHECKS = 6
"""How often, at most, each side is also timed alone. Sharing is given up only if every check is
past a limit: on a noisy machine, four in a row are past it by chance for one case in twenty."""
_MOST_DISTORTION = math.log(1.25)
"""How much more or less time a call may take on a shared core than it does alone."""
_MOST_FAVOUR = math.log(1.02)
"""How far sharing may move the ratio of the two sides."""


def can_share_core(plan: Plan, trace: Trace | None, threads: int) -> bool:
    """Return whether a side's call is long, and its thread's own time is its wall time.

    A call that waits for the wall clock would count the other side's slices as time waited.
    """
    threaded = threads > 1 or plan.gpu or plan.shares_gil
    if plan.seconds < _LONG_CALL_SECONDS or threaded or plan.prepared or trace is None:
        return False
    return trace.works_alone and not trace.polls


class SharingCheck:
    """Compares calls on the shared core with calls alone. Sides may evict each other's data."""

    def __init__(self) -> None:
        self._distortions: list[dict[Side, float]] = []

    @property
    def wants_calls_alone(self) -> bool:
        return len(self._distortions) < _CHECKS and self._in_doubt()

    @property
    def failed(self) -> bool:
        return len(self._distortions) >= _CHECKS and self._in_doubt()

    def add(
        self, shared: Mapping[Side, Sequence[float]], alone: Mapping[Side, Sequence[float]]
    ) -> None:
        """Record one check: each side's seconds a call on the shared core, and alone."""
        self._distortions.append(
            {s: math.log(statistics.median(shared[s]) / statistics.median(alone[s])) for s in alone}
        )

    def _in_doubt(self) -> bool:
        base, head = ([each[side] for each in self._distortions] for side in ("base", "head"))
        favours = [ours - theirs for ours, theirs in zip(head, base, strict=True)]
        distorted = _always_past(base, _MOST_DISTORTION) or _always_past(head, _MOST_DISTORTION)
        return distorted or _always_past(favours, _MOST_FAVOUR)


def _always_past(values: Sequence[float], limit: float) -> bool:
    return all(value > limit for value in values) or all(value < -limit for value in values)
