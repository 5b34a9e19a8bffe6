"""Whether two sides that run at once on one core measure what each would take by itself."""

import math
import random
import statistics
from collections.abc import Mapping, Sequence

from benchgate.execution.trials.shared_imports import Trace
from benchgate.harness.timing.kernel_slices import LONG_SLICE_SECONDS, can_lengthen_slices
from benchgate.harness.workload import Plan
from benchgate.records.result import Side

_Times = Mapping[Side, Sequence[float]]

_SIDES: tuple[Side, ...] = ("base", "head")
_LONG_CALL_SECONDS = 0.008
"""Sides share a core if their calls are at least this long, and so span the kernel's slices."""
_CHECKS = 6
"""How often, at most, each side is also timed alone. Sharing is given up only if every check is
past a limit: on a noisy machine, four in a row are past it by chance for one case in twenty."""
_CHECKS_FOR_LONG_SLICES, _CHECKS_WITH_PILOT = 4, 2
"""Fewer are enough for longer slices, which only double the noise, and fewer still if the pilot's
calls were as much quicker."""
_CHECKS_FOR_WARNING = 3
"""One or two checks say little, as a burst of noise moves each of them more than sharing does."""
_LEAST_LONG_SLICES = 4
"""A call must span so many long slices, or they are no better than turns."""
_DELAY_SHARE, _MOST_DELAY_SECONDS = 0.1, 0.05
_MOST_DISTORTION = math.log(1.25)
"""How much more or less time a call may take on a shared core than it does alone."""
_NOTABLE_DISTORTION = math.log(1.15)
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


def start_delay(sampling_seconds: float) -> float:
    """Draw how long after the first side the second begins. Rounds alternate which is first.

    A side that runs a few milliseconds behind the other reads up to 1% faster, probably as it finds
    their common code in the caches. After an even start, that would always be the slower side.
    """
    return random.uniform(0, min(_DELAY_SHARE * sampling_seconds, _MOST_DELAY_SECONDS))


class SharingCheck:
    """Compares calls on the shared core with calls alone. Sides may evict each other's data."""

    def __init__(self) -> None:
        self._distortions: list[dict[Side, float]] = []
        self._over_pilot: list[float] = []
        """The same checks' calls on the shared core, against the pilot's, for both sides as one."""
        self.long_slices = False
        """Whether the kernel should switch less often, so that caches are refilled less often."""

    @property
    def wants_calls_alone(self) -> bool:
        checks = len(self._distortions)
        slowed = any(each > _NOTABLE_DISTORTION for each in (*self._of_both(), *self._over_pilot))
        return (slowed and checks < _CHECKS_FOR_WARNING) or (checks < _CHECKS and self._in_doubt())

    @property
    def failed(self) -> bool:
        return len(self._distortions) >= _CHECKS and self._in_doubt()

    @property
    def warnings(self) -> tuple[str, ...]:
        """Warn if sharing slows the calls much. The added time is on both sides of the ratio."""
        if len(self._distortions) < (1 if self.long_slices else _CHECKS_FOR_WARNING):
            return ()
        usual = statistics.median(self._of_both())
        text = (
            f"on a shared core its calls took about {math.expm1(usual):.0%} longer than they do "
            "alone, so a change may read smaller than it is"
        )
        return (text,) if usual > _NOTABLE_DISTORTION else ()

    def add(self, shared: _Times, alone: _Times, piloted: Mapping[Side, float]) -> None:
        """Record one check: each side's seconds a call on the shared core, alone, and in its pilot.

        A slow spell can make the calls alone as slow as the shared ones, but seldom a pilot's too.
        """
        usual = {side: statistics.median(shared[side]) for side in alone}
        self._distortions.append(
            {s: math.log(usual[s] / statistics.median(alone[s])) for s in alone}
        )
        self._over_pilot.append(statistics.fmean(math.log(usual[s] / piloted[s]) for s in alone))

    def try_long_slices(self, call_seconds: float) -> bool:
        """Start the checks again with long slices, if those may help. Return whether it did."""
        pilot_agrees = all(each > _MOST_DISTORTION for each in self._over_pilot)
        enough = _CHECKS_WITH_PILOT if pilot_agrees else _CHECKS_FOR_LONG_SLICES
        slowed = len(self._distortions) >= enough and any(
            min(each[side] for each in self._distortions) > _MOST_DISTORTION for side in _SIDES
        )
        long_call = call_seconds >= _LEAST_LONG_SLICES * LONG_SLICE_SECONDS
        if helps := slowed and long_call and not self.long_slices and can_lengthen_slices():
            self.long_slices, self._distortions, self._over_pilot = True, [], []
        return helps

    def _of_both(self) -> list[float]:
        return [statistics.fmean(each.values()) for each in self._distortions]

    def _in_doubt(self) -> bool:
        base, head = ([each[side] for each in self._distortions] for side in _SIDES)
        favours = [ours - theirs for ours, theirs in zip(head, base, strict=True)]
        distorted = _always_past(base, _MOST_DISTORTION) or _always_past(head, _MOST_DISTORTION)
        return distorted or _always_past(favours, _MOST_FAVOUR)


def _always_past(values: Sequence[float], limit: float) -> bool:
    return all(value > limit for value in values) or all(value < -limit for value in values)
