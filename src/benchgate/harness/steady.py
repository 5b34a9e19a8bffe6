"""Finding where a series of timed blocks became steady. Plain numbers; no clock."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

_WINDOW_SECONDS = 0.02
_TOLERANCE = 1.1
_FIRST_CALLS = 8
_SPIKE = 3.0


@dataclass(frozen=True)
class Block:
    loops: int
    seconds: float
    """For one call."""


@dataclass(frozen=True)
class Steady:
    seconds: float
    """One call's time once steady."""
    warmup_calls: int
    warmup_seconds: float
    settled: bool
    """False while the steady part is too short to be believed."""


def find_steady(blocks: Sequence[Block]) -> Steady:
    """Take as warm-up the leading windows that are slower than the best of the later ones.

    Noise only ever adds time, so a slow stretch later on is not the steady state, and only a slow
    stretch that begins with the first call is warm-up.
    """
    windows = _windows(blocks)
    medians = [statistics.median(block.seconds for block in window) for window in windows]
    level = min(medians[len(medians) // 2 :])
    slow = next(index for index, median in enumerate(medians) if median <= level * _TOLERANCE)
    # The window after the last slow one may still begin slowly.
    warmup = [block for window in windows[: slow + 1 if slow else 0] for block in window]
    # Compilers that specialize on a second or third call leave spikes that medians hide.
    spikes = [i + 1 for i, b in enumerate(blocks[:_FIRST_CALLS]) if b.seconds > level * _SPIKE]
    calls = sum(block.loops for block in blocks[: max([len(warmup), *spikes])])
    return Steady(
        seconds=statistics.median(medians[slow:]),
        warmup_calls=calls,
        warmup_seconds=sum(block.loops * block.seconds for block in warmup),
        settled=len(windows) - slow >= max(2, len(windows) // 3),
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
