"""How many calls make a sample, and how many samples a round."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from benchgate.analysis.rounds import CALLS_IN_A_MEAN
from benchgate.harness.workload import Plan
from benchgate.records.result import Side

_SAMPLE_SECONDS = 0.005
_ROUND_SECONDS = 0.1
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
_UNEQUAL = 1.25
"""Sides whose times differ by more than this factor get different numbers of calls."""


@dataclass(frozen=True)
class Schedule:
    loops: dict[Side, int]
    samples: int
    unrecorded: int = 0
    """First samples, thrown away: they bring a side's data to the core that it is pinned to."""

    @property
    def taken(self) -> int:
        return self.unrecorded + self.samples


def whole_rounds(plans: Mapping[Side, Plan]) -> Schedule:
    """Schedule a round in which each side's process has its cores to itself."""
    if any(plan.once for plan in plans.values()):
        return Schedule(dict.fromkeys(plans, 1), 1)
    loops = {
        side: _loops(_GIL_SECONDS if plan.shares_gil else _SAMPLE_SECONDS, plan.seconds)
        for side, plan in plans.items()
    }
    longest = max(loops[side] * plan.seconds for side, plan in plans.items())
    return Schedule(loops, max(3, round(_ROUND_SECONDS / longest)))


def slices(base_plan: Plan, ratio: float) -> Schedule:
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
    quick = turn_seconds < 0.2
    turns = max(2 if quick else 1, math.ceil(wanted))
    return Schedule({"base": base, "head": head}, 2 * turns, unrecorded=int(quick))


def _slice_seconds(plan: Plan) -> float:
    if plan.shares_gil:
        return _GIL_SECONDS
    return _BACKGROUND_SLICE_SECONDS if plan.background else _SLICE_SECONDS


def _loops(target: float, call: float) -> int:
    return max(1, round(target / call))
