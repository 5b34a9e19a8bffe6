"""How many calls make a sample, and how many samples a round."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from benchgate.analysis.rounds import CALLS_IN_A_MEAN
from benchgate.harness.workload import Plan
from benchgate.records.result import Side

if TYPE_CHECKING:  # It imports scipy, which a plain run does not need.
    from benchgate.analysis.paired import Noise

_SAMPLE_SECONDS = 0.005
_ROUND_SECONDS = 0.1
_MOST_GPU_ROUND_SECONDS = 1.0
_SLICE_SECONDS = 0.0002
_BACKGROUND_SLICE_SECONDS = 0.002
"""The slice of a case that must first wake a pool of threads or a GPU."""
_GIL_SECONDS = 0.04
"""The block of a case with Python threads. They switch every 5 ms, and it must see them run."""
# A round of turns gives each side _SIDE_SECONDS at least. It goes on, up to _SECONDS_FOR_CALLS, to
# meet an occasional cost, and up to _SECONDS_FOR_TURNS to have _TURNS turns for a steady median.
_SIDE_SECONDS = 0.012
_SECONDS_FOR_CALLS = 0.025
_TURNS = 16
_SECONDS_FOR_TURNS = 0.06
_LONG_TURN_SECONDS = 1.0
"""A side whose ABBA turn would take longer takes one sample a round, and the rounds alternate."""
_LEAST_SET_UPS, _USUAL_SET_UPS, _MOST_SET_UPS = 0.2, 0.5, 2
"""How long sampling lasts, in multiples of the round's set-up."""
_UNLIKE_CALLS, _SECONDS_FOR_UNLIKE_CALLS = 2000, 1.0
"""If a case's calls differ, a round goes on until one of these, to meet a rare or late cost."""
_UNEQUAL = 1.25
"""Sides whose times differ by more than this factor get different numbers of calls."""


@dataclass(frozen=True)
class Schedule:
    loops: dict[Side, int]
    samples: int
    unrecorded: int = 0
    """First samples, thrown away: they bring a side's data to the core that it is pinned to."""
    lengthened: bool = False
    """Whether it has more samples than usual, to repay a slow set-up or to meet rare costs."""

    @property
    def taken(self) -> int:
        return self.unrecorded + self.samples


@dataclass(frozen=True)
class Costs:
    """What decides how long a round of two sides should last."""

    set_up_seconds: float = 0.0
    most_seconds: float = math.inf
    noise: "Noise | None" = None
    threshold: float = 0.02
    calls_differ: bool = False

    def turns(self, turn_seconds: float) -> float:
        """Return the turns that give the narrowest interval in a given time.

        This is equation 3 of Kalibera and Jones (ISMM 2013), capped where one round is precise
        enough. Until the noise is known, the set-up alone decides.
        """
        as_long = self.set_up_seconds / turn_seconds
        best = _USUAL_SET_UPS * as_long
        if self.noise:
            within, between = self.noise.within, self.noise.between
            enough = (within / (self.threshold / 4)) ** 2
            best = min(math.sqrt(as_long) * within / between, enough, _MOST_SET_UPS * as_long)
        return min(max(best, _LEAST_SET_UPS * as_long), self.most_seconds / turn_seconds)


def whole_rounds(plans: Mapping[Side, Plan], set_up_seconds: float = 0.0) -> Schedule:
    """Schedule a round in which each side's process has its cores to itself.

    On a GPU, where a context costs seconds, it is longer after a slow set-up.
    """
    if any(plan.once for plan in plans.values()):
        return Schedule(dict.fromkeys(plans, 1), 1)
    loops = {
        side: _loops(_GIL_SECONDS if plan.shares_gil else _SAMPLE_SECONDS, plan.seconds)
        for side, plan in plans.items()
    }
    longest = max(loops[side] * plan.seconds for side, plan in plans.items())
    seconds = _ROUND_SECONDS
    if any(plan.gpu for plan in plans.values()):
        seconds = max(seconds, min(_LEAST_SET_UPS * set_up_seconds, _MOST_GPU_ROUND_SECONDS))
    return Schedule(loops, max(3, round(seconds / longest)))


def slices(base_plan: Plan, ratio: float, costs: Costs | None = None) -> Schedule:
    """Schedule a round of turns, for a head expected to take ``ratio`` times as long as base.

    Unequal slices exaggerate a ratio under contention, as the longer is preempted more often. But
    sides that are nearly alike get equal loops, so that a noisy guess cannot bias identical code.
    """
    seconds, target = base_plan.seconds, _slice_seconds(base_plan)
    base = head = _loops(target, seconds)
    if not 1 / _UNEQUAL < ratio < _UNEQUAL:
        longer = max(target, seconds, seconds * ratio)
        base, head = _loops(longer, seconds), _loops(longer, seconds * ratio)
    turn_seconds = 2 * max(base, head * ratio) * seconds
    wanted = max(
        _SIDE_SECONDS / turn_seconds,
        min(CALLS_IN_A_MEAN / (2 * min(base, head)), _SECONDS_FOR_CALLS / turn_seconds),
        min(_TURNS, _SECONDS_FOR_TURNS / turn_seconds),
    )
    by_cost = round(costs.turns(2 * turn_seconds)) if costs else 0
    if costs and costs.calls_differ:
        seconds = min(_SECONDS_FOR_UNLIKE_CALLS, costs.most_seconds / 2)
        by_cost = max(
            by_cost, round(min(_UNLIKE_CALLS / (2 * min(base, head)), seconds / turn_seconds))
        )
    loops: dict[Side, int] = {"base": base, "head": head}
    long = turn_seconds > _LONG_TURN_SECONDS
    if long and not by_cost:
        return Schedule(loops, 1)
    quick = turn_seconds < 0.2
    # Two turns show the noise within a round, and the median of three ignores a burst of it. A
    # shared core has little of either.
    least = 1 if long else 1 + quick + (not base_plan.shares_core)
    usual = max(least, math.ceil(wanted))
    return Schedule(loops, 2 * max(usual, by_cost), int(quick), lengthened=by_cost > usual)


def _slice_seconds(plan: Plan) -> float:
    if plan.shares_gil:
        return _GIL_SECONDS
    return _BACKGROUND_SLICE_SECONDS if plan.background else _SLICE_SECONDS


def _loops(target: float, call: float) -> int:
    return max(1, round(target / call))
