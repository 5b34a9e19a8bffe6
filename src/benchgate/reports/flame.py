"""A case's merged profiles, as the boxes of a flame graph and as a file for speedscope."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from benchgate.errors import InputError
from benchgate.records.comparison import FlameFrame
from benchgate.records.run import Run
from benchgate.reports import units
from benchgate.reports.summary import by_target
from benchgate.reports.text import case_names

_LEAST_WIDTH = 0.15
"""In percent."""


@dataclass(frozen=True)
class Box:
    depth: int
    left: float
    width: float
    """With ``left``, in percent of head's call."""
    heat: int
    """Its share of the growth in percent, which is negative if it became quicker."""
    label: str
    title: str
    changed: bool


def flame_boxes(frames: Sequence[FlameFrame]) -> list[Box]:
    """Lay head's frames out, each as wide as its time, below the frame that called it."""
    if not frames or not (whole := frames[0].head):
        return []
    growth = (
        max(abs(whole - frames[0].base), *(frame.head - frame.base for frame in frames)) or whole
    )
    boxes, edges = [], {0: 0.0}
    for frame in frames:
        left, width = edges[frame.depth], 100 * frame.head / whole
        edges[frame.depth], edges[frame.depth + 1] = left + width, left
        if width >= _LEAST_WIDTH:
            heat = max(-100, round(100 * (frame.head - frame.base) / growth))
            times = f"{units.quantity(frame.base, 's')} → {units.quantity(frame.head, 's')}"
            place = f"{frame.file}:{frame.line}" if frame.line else frame.file
            label = f"{place.rpartition('/')[2]}  {frame.source}" if frame.line else frame.function
            title = "\n".join(filter(None, (f"{frame.function}: {times}", place, frame.source)))
            box = round(left, 2), round(width, 2), heat, label, title, frame.changed
            boxes.append(Box(frame.depth, *box))
    return boxes


def speedscope(named: Sequence[tuple[str, Sequence[FlameFrame]]]) -> str:
    """Return a file with a profile for each side of each case."""
    shared: list[FlameFrame] = []
    profiles = []
    for name, frames in named:
        for side in ("base", "head"):
            stacks, weights = zip(*_own_times(frames, side, len(shared)), strict=True)
            profiles.append(
                {"type": "sampled", "name": f"{name}, {side}", "unit": "seconds", "startValue": 0}
                | {"endValue": sum(weights), "samples": stacks, "weights": weights}
            )
        shared += frames
    document = {
        "$schema": "https://www.speedscope.app/file-format-schema.json",
        "exporter": "benchgate",
        "shared": {"frames": [*map(_shared_frame, shared)]},
        "profiles": profiles,
    }
    return json.dumps(document) + "\n"


def export(run: Run) -> str:
    names = case_names(comparison.case for comparison in run.comparisons)
    named = [
        (f"{names.get(each.case_id, each.case_id)} on {target}", each.flame)
        for target, part in by_target(run).items()
        for each in part.explanations
        if each.flame
    ]
    if not named:
        raise InputError(f"the run {run.info.id} has no profile; only a regressed time gets one")
    return speedscope(named)


def _own_times(
    frames: Sequence[FlameFrame], side: str, first: int
) -> Iterator[tuple[list[int], float]]:
    """Yield each frame's stack, numbered from ``first``, and its time less its children's."""
    stacks: list[list[int]] = []
    own: list[float] = []
    for index, frame in enumerate(frames):
        above = stacks[-1][: frame.depth] if stacks else []
        stacks.append([*above, first + index])
        own.append(getattr(frame, side))
        if above:
            own[above[-1] - first] -= own[-1]
    return zip(stacks, (max(0.0, seconds) for seconds in own), strict=True)


def _shared_frame(frame: FlameFrame) -> dict[str, Any]:
    if frame.line:
        return {"name": f"{frame.function}:{frame.line}", "file": frame.file, "line": frame.line}
    return {"name": frame.function} | ({"file": frame.file} if frame.file else {})
