"""How many calls make a sample, and how many samples a round."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from benchgate.analysis.rounds import CALLS_IN_A_MEAN
from benchgate.records.result import Side

_SAMPLE_SECONDS = 0.005
_ROUND_SECONDS = 0.1
_SLICE_SECONDS = 0.0002
_STOPPED_SLICE_SECONDS = 0.002
"""Longer, where a slice begins by waking a pool of threads or a GPU."""
_SIDE_SECONDS = 0.015
_LONGEST_SIDE_SECONDS = 0.03
_UNEQUAL = 1.25


@dataclass(frozen=True)
class Schedule:
    loops: dict[Side, int]
    samples: int
    unrecorded: int = 0


def whole_rounds(seconds: Mapping[Side, float]) -> Schedule:
    """For a process that has its cores to itself; ``seconds`` is one call's time."""
    loops = {side: _loops(_SAMPLE_SECONDS, call) for side, call in seconds.items()}
    longest = max(loops[side] * call for side, call in seconds.items())
    return Schedule(loops, max(3, round(_ROUND_SECONDS / longest)))


def slices(base_seconds: float, ratio: float, background: bool = False) -> Schedule:
    """For two sides that take turns, with head thought to take ``ratio`` times as long.

    Unequal slices exaggerate a ratio under contention, as the longer is preempted more often. But
    sides that are nearly alike get equal loops, so that a noisy guess cannot bias identical code.
    """
    target = _STOPPED_SLICE_SECONDS if background else _SLICE_SECONDS
    base = head = _loops(target, base_seconds)
    if not 1 / _UNEQUAL < ratio < _UNEQUAL:
        longer = max(target, base_seconds, base_seconds * ratio)
        base, head = _loops(longer, base_seconds), _loops(longer, base_seconds * ratio)
    turn_seconds = 2 * max(base, head * ratio) * base_seconds
    wanted = math.ceil(max(_SIDE_SECONDS / turn_seconds, CALLS_IN_A_MEAN / (2 * min(base, head))))
    affordable = math.ceil(_LONGEST_SIDE_SECONDS / turn_seconds)
    quick = turn_seconds < 0.2
    turns = max(2 if quick else 1, min(wanted, affordable))
    return Schedule({"base": base, "head": head}, 2 * turns, unrecorded=int(quick))


def _loops(target: float, call: float) -> int:
    return max(1, round(target / call))
