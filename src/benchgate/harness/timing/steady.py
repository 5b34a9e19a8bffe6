"""Finding where a series of timed blocks became steady. Plain numbers; no clock."""

import bisect
import itertools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

_WINDOW_SECONDS = 0.01
_TOLERANCE = math.log(1.12)
_NEIGHBOURS = 3
_FIRST_CALLS = 8
_SPIKE = 3.0
_SLOWING = 1.03


@dataclass(frozen=True)
class Block:
    loops: int
    seconds: float
    """For one call."""
    pace: float = 1.0
    """The time of a fixed piece of work beside the block, which shows the machine's speed then."""
    queued: float = 0.0
    """The part of ``seconds`` that was spent waiting for a core."""


@dataclass(frozen=True)
class Steady:
    seconds: float
    """One call's time once steady."""
    warmup_calls: int
    warmup_seconds: float
    settled: bool
    """False while the steady part is too short to be believed."""


def find_steady(blocks: Sequence[Block]) -> Steady:
    """Take as warm-up the leading stretch that is slower than the last quarter.

    A shared machine runs 1.5 times slower for a tenth of a second at a time, which looks just like
    warm-up. So each block is compared with the late blocks that met the most similar pace.
    """
    windows = _windows(blocks)
    late_from = len(windows) - max(1, len(windows) // 4)
    late = sorted(itertools.chain(*windows[late_from:]), key=lambda block: block.pace)
    paces = [block.pace for block in late]

    def slowness(block: Block) -> float:
        at = bisect.bisect(paces, block.pace)
        around = late[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS]
        alike = sorted(around, key=lambda other: abs(other.pace - block.pace))[:_NEIGHBOURS]
        return math.log(block.seconds / statistics.median(other.seconds for other in alike))

    # Each window votes on being slow. Votes are capped, so that no one window decides.
    votes = [
        max(-_TOLERANCE, min(_TOLERANCE, statistics.median(map(slowness, window)) - _TOLERANCE))
        for window in windows[:late_from]
    ]
    totals = [0.0, *itertools.accumulate(votes)]
    slow = totals.index(max(totals))
    # After a longer slow stretch, add one more window, which may still begin slowly.
    warmup = list(itertools.chain(*windows[: slow + 1 if slow > 1 else slow]))
    seconds = statistics.median(block.seconds for block in itertools.chain(*windows[slow:]))
    # Also warm up past any spike in the first calls, as when a compiler specializes on the third.
    # Hold them against the quickest, and leave out waits for a core: a busy machine slows them all.
    usual = min(seconds, *(b.seconds - b.queued for b in blocks if b.loops == 1), math.inf)
    first = enumerate(blocks[:_FIRST_CALLS], start=1)
    spikes = [number for number, b in first if b.seconds - b.queued > usual * _SPIKE]
    return Steady(
        seconds=seconds,
        warmup_calls=sum(block.loops for block in blocks[: max([len(warmup), *spikes])]),
        warmup_seconds=sum(block.loops * block.seconds for block in warmup),
        settled=slow <= 0.8 * late_from,
    )


def is_slowing(blocks: Sequence[Block]) -> bool:
    """Return whether each quarter of the time was slower than the last, at its best and by pace.

    A slow spell of the machine can hide one step. So it is also enough that calls became several
    times slower than at first, and were still slowing after the second quarter.
    """
    ends = list(itertools.accumulate(block.loops * block.seconds for block in blocks))
    quarters: dict[int, list[Block]] = {}
    for block, end in zip(blocks, ends, strict=True):
        middle = end - block.loops * block.seconds / 2
        quarters.setdefault(int(4 * middle / ends[-1]), []).append(block)
    best = [min(block.seconds for block in part) for part in quarters.values()]
    paced = [
        statistics.median(b.seconds / (b.pace or 1) for b in part) for part in quarters.values()
    ]
    steps = [b / a for series in (best, paced) for a, b in itertools.pairwise(series)]
    if len(quarters) < 3:
        return False
    return min(steps) > _SLOWING or (
        min(best[1:]) > _SPIKE * best[0] and best[-1] > _SLOWING * best[1]
    )


def _windows(blocks: Sequence[Block]) -> list[list[Block]]:
    windows: list[list[Block]] = [[]]
    elapsed = 0.0
    for block in blocks:
        if elapsed >= _WINDOW_SECONDS:
            windows.append([])
            elapsed = 0.0
        windows[-1].append(block)
        elapsed += block.loops * block.seconds
    return windows
