"""Profiling both sides of a case after its verdict, to find the lines behind what grew."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from benchgate.analysis import lines, operators
from benchgate.execution.checkouts.line_matching import LineMatching
from benchgate.execution.processes.child import Child
from benchgate.execution.trials.forked_trial import ForkedTrial
from benchgate.records.comparison import Attribution, Comparison, Explanation
from benchgate.records.metric import DEVICE_TIME, TIME
from benchgate.records.profile import LARGE_BYTES, OVERHEAD, RUNS, Frame, Profile, Stack
from benchgate.records.result import Side

Warmed = Callable[[Sequence[Side]], contextlib.AbstractContextManager[list[Child]]]
Profiles = dict[Side, list[Profile]]

_TURN_SECONDS = 0.005
_MOST_CALLS = 100
_LEAST_TURNS, _MOST_TURNS = 3, 12
_PLAIN_TO_SEE = 2.0
"""A ratio that stands out of the noise of a few turns."""
_SECONDS = 5.0
"""After this long, profiling stops as soon as it has ``_LEAST_TURNS``."""


def explain(trial: ForkedTrial, grown: Sequence[Comparison], warmed: Warmed) -> Explanation | None:
    """Return the lines behind the ``grown`` metrics, or None if the case has no call to profile.

    ``warmed`` starts children that are ready to be called.
    """
    by_metric = {comparison.metric: comparison for comparison in grown}
    on_device, slower = by_metric.pop(DEVICE_TIME, None), by_metric.pop(TIME, None)
    ratio = min((each.ratio or 1 for each in (on_device, slower) if each), default=0)
    turns = 0 if not ratio else _LEAST_TURNS + 1 if ratio > _PLAIN_TO_SEE else _MOST_TURNS
    faults = bool(slower) and trial.heap.hides_a_change
    trial.heap.forget()
    times, counts = _take_profiles(trial, warmed, turns, bool(by_metric) or faults)
    if not (times or counts):
        return None
    if on_device and (not slower or times["head"][0].values.get(DEVICE_TIME.name)):
        slower = on_device  # Unless the profiler saw no kernel, as where it lacks CUPTI.
    roots = trial.supervisor.code("base").root, trial.supervisor.code("head").root
    base, head = (
        {
            Frame._make(frame)
            for profile in (*times[side], *counts[side])
            for frame in profile.frames
        }
        for side in trial.sides
    )
    matching = LineMatching(roots, base, head)
    explanation = Explanation(trial.case.id)
    if slower:
        allocated = _read(counts if faults else defaultdict(list), LARGE_BYTES, matching)
        explanation = _explain_time(slower, times, allocated, matching)
    attributions = [*explanation.attributions]
    runs = _read(counts, RUNS, matching)
    for metric, comparison in by_metric.items():
        added = (comparison.head or 0) - (comparison.base or 0)
        found = lines.grown_lines(_read(counts, metric.name, matching), runs, matching, added)
        attributions.append(Attribution(metric, added, found))
    return replace(explanation, attributions=tuple(attributions))


def _explain_time(
    slower: Comparison, profiles: Profiles, allocated: lines.Sides, matching: LineMatching
) -> Explanation:
    assert slower.base
    assert slower.ratio
    times, added = _read(profiles, slower.metric.name, matching), slower.base * (slower.ratio - 1)
    if slower.metric == TIME:
        plain = [np.array([each.plain_seconds or 0 for each in side]) for side in profiles.values()]
        times = lines.without_overhead(times, _read(profiles, OVERHEAD, matching), plain)
    times = lines.scaled(times, slower.base, None if allocated.head else slower.base + added)
    times = lines.with_page_faults(times, allocated, added)
    found = lines.grown_lines(times, _read(profiles, RUNS, matching), matching, added)
    base, head = ([each.operators for each in profiles[side]] for side in ("base", "head"))
    explanation = operators.explain(slower.case.id, base, head, added)
    return replace(
        explanation,
        note="" if found else explanation.note,
        attributions=(Attribution(slower.metric, added, found),),
        flame=lines.flame_frames(times, matching),
    )


def _take_profiles(
    trial: ForkedTrial, warmed: Warmed, most_turns: int, of_counts: bool
) -> tuple[Profiles, Profiles]:
    """Return each side's profiles of time, which they take in turns, and its one of counts."""
    plan = trial.plans["head"]
    loops = max(1, min(_MOST_CALLS, round(_TURN_SECONDS / plan.seconds))) if not plan.once else 1
    times: Profiles = defaultdict(list)
    counts: Profiles = defaultdict(list)

    def take(children: Sequence[Child], into: Profiles) -> None:
        for child in children:
            child.renew()
            request = {"loops": loops, "gpu": plan.gpu, "once": plan.once}
            if fields := child.ask("profile", **request, counts=into is counts):
                into[child.side].append(Profile(**fields))

    if any(each.once for each in trial.plans.values()):
        for into in [times] * min(_LEAST_TURNS, most_turns) + [counts] * of_counts:
            for side in trial.sides:
                with warmed([side]) as children:
                    take(children, into)
        return times, counts
    turns = None
    for sides in [trial.sides] if trial.interleaved else [[side] for side in trial.sides]:
        with warmed(sides) as children:
            started = time.monotonic()
            for turn in range(turns or most_turns):
                if not turns and turn >= _LEAST_TURNS and time.monotonic() - started > _SECONDS:
                    break
                take(children[:: 1 if turn % 2 else -1], times)
            turns = len(times.get(sides[0], ()))  # A side that comes later takes as many.
            take(children * of_counts, counts)
    return times, counts


def _read(profiles: Profiles, name: str, matching: LineMatching) -> lines.Sides:
    """Return one value of the profiles, with base's stacks in head's numbering."""

    def side(taken: Sequence[Profile], renumber: Callable[[Frame], Frame]) -> lines.Costs:
        costs: dict[Stack, lines.Turns] = defaultdict(lambda: np.zeros(len(taken)))
        for turn, profile in enumerate(taken):
            for stack, value in profile.by_stack(name, renumber):
                costs[stack][turn] += value
        return dict(costs)

    return lines.Sides(
        side(profiles["base"], matching.in_head), side(profiles["head"], lambda f: f)
    )
