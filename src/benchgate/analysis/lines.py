"""Which lines of the project account for a metric's growth."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from benchgate.records.comparison import FlameFrame, LineChange
from benchgate.records.profile import Frame, Stack, project_part

Turns = NDArray[np.float64]
"""A value from each of the turns that the sides took."""
Costs = Mapping[Stack, Turns]

_SHOWN = 5
_LEAST_SHARE = 0.04
"""A line is shown if it explains this share of the growth."""
_MORE_RUNS = 1.05
"""A line counts as running more often in head once it runs this many times as often."""
_BRANCH = re.compile(r"(if|elif|while|for|match|case)\b")
_LEAST_FLAME_SHARE = 0.002
_MOST_FLAME_FRAMES = 600
_USUAL_OVERHEAD, _MOST_OVERHEAD = 0.5, 2.0
_LEAST_LEFT = 0.15
"""The share of its profiled time that a stack keeps, however much seems to be overhead."""
_NOWHERE = Frame("", "")


class Sources(Protocol):
    def changed(self, frame: Frame) -> bool: ...

    def governs(self, branch: Frame, frame: Frame) -> bool: ...

    def source(self, frame: Frame) -> str: ...

    def name(self, file: str) -> str: ...


@dataclass(frozen=True)
class Sides:
    """One value of both sides, by stack. Base's stacks are in head's numbering."""

    base: Costs
    head: Costs


def typical(turns: Turns) -> float:
    """Return the mean of the quicker half, as noise only ever adds time."""
    ordered = sorted(turns.tolist())[: (len(turns) + 1) // 2]
    return float(sum(ordered) / len(ordered))


def without_overhead(times: Sides, overhead: Sides, plain: Sequence[Turns]) -> Sides:
    """Return the profiled times, less the profiler's own cost.

    ``overhead`` is only an estimate of that cost. It is scaled until its total is what profiling
    added to ``plain``, the times of each side's calls without the profiler.
    """
    factor, unprofiled = _USUAL_OVERHEAD, sum(map(typical, plain))
    if unprofiled and (estimated := _total(overhead.base) + _total(overhead.head)):
        added = _total(times.base) + _total(times.head) - unprofiled
        factor = min(max(0.0, added / estimated), _MOST_OVERHEAD)

    def corrected(costs: Costs, own: Costs) -> Costs:
        return {
            s: np.maximum(_LEAST_LEFT * t, t - factor * own.get(s, 0)) for s, t in costs.items()
        }

    return Sides(corrected(times.base, overhead.base), corrected(times.head, overhead.head))


def scaled(times: Sides, base_seconds: float, head_seconds: float | None) -> Sides:
    """Scale both sides alike, to the speed that the machine had when they took these times.

    Head counts too, as the profile of a very short base is mostly the profiler's own cost.
    ``head_seconds`` is None if head's profile is known to leave out some of its time.
    """
    measured, profiled = base_seconds, _total(times.base)
    if head_seconds is not None:
        measured, profiled = measured + head_seconds, profiled + _total(times.head)
    factor = measured / (profiled or measured)
    return Sides(*({s: factor * t for s, t in side.items()} for side in (times.base, times.head)))


def with_page_faults(times: Sides, allocated: Sides, added: float) -> Sides:
    """Return the times, with what they miss of the slowdown ``added`` charged as page faults.

    The charge is shared among the stacks that allocate more in head. The times themselves leave
    faults out: they are taken on a heap that keeps freed memory, because on any other heap a fault
    falls on whichever line next needs a page, which differs from process to process.
    """
    growth = {s: float(n[0] - allocated.base.get(s, [0])[0]) for s, n in allocated.head.items()}
    growth = {stack: size for stack, size in growth.items() if size > 0}
    rest = added - _total(times.head) + _total(times.base)
    if rest <= 0 or not growth or _total(allocated.head) <= _total(allocated.base):
        return times
    head, each = dict(times.head), rest / sum(growth.values())
    ones = np.ones_like(next(iter(head.values())))
    for stack, size in growth.items():
        faults = (*project_part(stack), Frame("", "page faults"))
        head[faults] = head.get(faults, 0) + each * size * ones
    return Sides(times.base, head)


def grown_lines(
    costs: Sides, runs: Sides, sources: Sources, added: float
) -> tuple[LineChange, ...]:
    """Return the lines that explain most of what a call gained, which is ``added``.

    What grew is first found by innermost line, so that reaching old code by a new path costs
    nothing. Each line's growth then goes to the lines that caused it: see ``_causes``.
    """
    cause = _causes(runs, sources)
    by_line: dict[Frame, dict[Frame, list[Turns]]] = defaultdict(dict)
    beneath: dict[Frame, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for index, side in enumerate((costs.base, costs.head)):
        for stack, turns in side.items():
            lines = project_part(stack)
            target = cause(lines)
            innermost = lines[-1] if lines else _NOWHERE
            pair = by_line[innermost].setdefault(target, [0 * turns, 0 * turns])
            pair[index] = pair[index] + turns
            if called := _called(stack, target):
                beneath[target][called] += (2 * index - 1) * typical(turns)

    charged: dict[Frame, list[Turns]] = {}
    for targets in by_line.values():
        growth = np.sum([head - base for base, head in targets.values()], axis=0)
        moved = {target: typical(head) - typical(base) for target, (base, head) in targets.items()}
        sign = 1 if sum(moved.values()) >= 0 else -1
        weights = {target: max(0.0, sign * value) + 1e-30 for target, value in moved.items()}
        for target, (_, head) in targets.items():
            share = weights[target] / sum(weights.values())
            pair = charged.setdefault(target, [0 * head, 0 * head])
            pair[:] = pair[0] + head - share * growth, pair[1] + head

    changes = []
    for frame, (base, head) in charged.items():
        before, after = max(0.0, typical(base)), typical(head)
        # It must have grown in three turns of four, as a profile is far noisier than the verdict.
        steady = np.quantile(head - base, 0.25) > 0
        if frame.line >= 0 and steady and after - before > _LEAST_SHARE * added:
            called, most = max(beneath[frame].items(), key=lambda item: item[1], default=("", 0))
            within = called if most > (after - before) / 3 else ""
            where = sources.name(frame.file), frame.line, frame.function
            text = sources.source(frame), sources.changed(frame)
            changes.append(LineChange(*where, *text, before, after, within))
    changes.sort(key=lambda change: (change.base - change.head, change.file, change.line))
    # Once the growth is explained, show only touched lines: more growth elsewhere is likely noise.
    sums = itertools.accumulate((change.head - change.base for change in changes), initial=0.0)
    shown = [
        each for each, so_far in zip(changes, sums, strict=False) if each.changed or so_far < added
    ]
    return tuple(shown[:_SHOWN])


def _causes(runs: Sides, sources: Sources) -> Callable[[Stack], Frame]:
    """Return a function that chooses the line to charge, among the project's lines on a stack.

    There are two candidates, and the deeper one wins: the innermost line that the change touched,
    and the outermost line that runs more often in head. If the second wins and is governed by a
    touched branch or loop of its function, that branch or loop is charged instead. With no
    candidate, the innermost line is charged.
    """
    branches: dict[tuple[str, str], list[Frame]] = defaultdict(list)
    for frame in {stack[-1] for stack in runs.head}:
        if sources.changed(frame) and _BRANCH.match(sources.source(frame)):
            branches[frame.file, frame.function].append(frame)
    busier = {
        stack
        for stack, turns in runs.head.items()
        if stack not in runs.base or turns.sum() > _MORE_RUNS * runs.base[stack].sum()
    }

    def cause(lines: Stack) -> Frame:
        touched = [at for at, frame in enumerate(lines) if sources.changed(frame)]
        first = next((at for at in range(len(lines)) if lines[: at + 1] in busier), -1)
        last = max(touched, default=-1)
        # What a touched line calls directly is new because of that line.
        deeper = first > last + (last >= 0)
        if deeper or (first == last and lines[: first + 1] in runs.base):
            frame = lines[first]
            earlier = (
                each
                for each in branches[frame.file, frame.function]
                if sources.governs(each, frame)
            )
            return max(earlier, default=frame)
        return lines[last] if lines else _NOWHERE

    return cause


def _called(stack: Stack, line: Frame) -> str:
    """Name what a line called on this stack: a node of its backward pass, or the next frame."""
    start = stack.index(line) + 1 if line in stack else len(project_part(stack))
    if line.line and line not in stack:  # A branch, and the line that it led to.
        start = max(at for at, frame in enumerate(stack) if frame[:2] == line[:2]) + 1
    return stack[start].function if stack[start:] else ""


def flame_frames(times: Sides, sources: Sources) -> tuple[FlameFrame, ...]:
    """Merge both sides' stacks into one tree, without frames that are too narrow to see."""
    totals: dict[Stack, list[float]] = defaultdict(lambda: [0.0, 0.0])
    for index, side in enumerate((times.base, times.head)):
        for stack, turns in side.items():
            seconds = typical(turns)
            for depth in range(len(stack) + 1):
                totals[stack[:depth]][index] += seconds
    widths = sorted(map(max, totals.values()), reverse=True)[:_MOST_FLAME_FRAMES]
    least = max(_LEAST_FLAME_SHARE * widths[0], widths[-1]) if widths else 0

    def frames() -> Iterator[FlameFrame]:
        for stack in sorted(stack for stack, pair in totals.items() if max(pair) >= least):
            frame = stack[-1] if stack else Frame("", "one call")
            place = frame.function, sources.name(frame.file), max(0, frame.line)
            text = sources.source(frame), sources.changed(frame)
            yield FlameFrame(len(stack), *place, *text, *totals[stack])

    return tuple(frames())


def _total(costs: Costs) -> float:
    return sum(map(typical, costs.values()))
