"""Piloting a case in forked processes, and agreeing on one plan for its sides."""

import contextlib
import dataclasses
import functools
import time
from collections.abc import Sequence

from benchgate.execution.processes.child import CaseError, Child, ask_all, gather
from benchgate.execution.trials.differences import (
    Summary,
    cached_changes,
    edited_fixtures,
    inputs_are_random,
    lost_parallelism,
    shared_builds,
    value_warnings,
    values_differ,
)
from benchgate.execution.trials.forked_trial import ForkedTrial, trace_calls
from benchgate.execution.trials.shared_core import can_share_core
from benchgate.harness.workload import Plan, least_demanding
from benchgate.records.metric import ALLOCATED_BYTES
from benchgate.records.result import Side

_DOUBTED_WARMUP = 0.05
"""A quick call that seems to need more seconds of warm-up than this gets a second pilot,
if that pilot costs less than warming up in each of ``_USUAL_ROUNDS`` would."""
_USUAL_ROUNDS = 12
_SLOW_CALL = 1.0
"""A call of this many seconds hardly feels the page faults of a growing heap."""
_UNLIKE = 4
"""Sides whose calls differ by this factor keep their own numbers of warm-up calls."""


class Pilots:
    """Fills a trial's plans, and adds the warnings and doubts that the pilots give rise to."""

    def __init__(self, trial: ForkedTrial) -> None:
        self._trial = trial

    def run(self) -> None:
        trial = self._trial
        worth_doubting = max(_DOUBTED_WARMUP, self._pilot_afresh() / _USUAL_ROUNDS)
        if trial.fall_back():
            trial.run_step(functools.partial(self._pilot, ["base"]))
        if trial.imports.go_bare_if_needed():
            self._pilot_afresh()
        # Noise can look like warm-up, which every round would then pay for. Real warm-up recurs.
        if any(p.warmup_seconds > worth_doubting > p.seconds for p in trial.plans.values()):
            self._pilot_all(inspect=False)
        if len(trial.sides) > 1:
            self._compare_pilots()
        self._agree_on_plans()

    def _pilot_afresh(self) -> float:
        """Pilot the sides, forgetting any earlier pilots. Return the seconds of one."""
        trial = self._trial
        for side in trial.sides:
            trial.plans.pop(side, None)
        started = time.monotonic()
        self._pilot_all()
        seconds = time.monotonic() - started
        if trial.uses_gpu() and not trial.case.needs_gpu:
            self._pilot_all()  # It used a GPU without saying so. Repeat it alone, under the lock.
        return seconds

    def _pilot_all(self, inspect: bool = True) -> None:
        """Pilot the sides together if there are cores for that, and one by one if that fails."""
        trial = self._trial
        failure = None
        if len(trial.sides) > 1 and trial.has_room_for_all():
            try:
                self._pilot(trial.sides, inspect)
                return
            except CaseError as error:
                failure = error
                trial.note_timeout(error)
        for side in trial.sides:
            trial.run_step(functools.partial(self._pilot, [side], inspect))
        if failure and not trial.errors and not trial.warnings:
            trial.warnings.append(f"{failure.side} failed once, but not alone: {failure.reason}")

    def _pilot(self, sides: Sequence[Side], inspect: bool = True) -> None:
        """Plan these sides. With ``inspect``, also count and trace a call, which takes several."""
        trial = self._trial
        traced = inspect and trial.supervisor.compares
        with trial.children(sides, "pilot") as children:
            started = time.monotonic()
            trial.set_up(children, shuffle=False)
            trial.set_up_seconds = time.monotonic() - started
            constants = ask_all(children, "constants") if traced else []
            for index, child in enumerate(children):
                child.send("pilot", cores=trial.pilot_cores(index))
            answers = gather(children)
            if inspect and not any(answer["plan"]["once"] for answer in answers):
                trial.counts.take(children, 0, [Plan(**each["plan"]) for each in answers])
            if traced:
                trial.imports.traces |= trace_calls(children, constants)
                for child, answer in zip(children, answers, strict=True):
                    if child.side == "head":
                        trial.lines = self._lines_run(child, Plan(**answer["plan"]))
                trial.heap.count(children, [answer["plan"]["seconds"] for answer in answers])
            reports = trial.tear_down(children)
        for side, answer, report in zip(sides, answers, reports, strict=True):
            plan = Plan(**answer["plan"])
            plan.details.update(report["details"])
            if (earlier := trial.plans.get(side)) and earlier.warmup_seconds < plan.warmup_seconds:
                plan = dataclasses.replace(
                    plan, warmup_calls=earlier.warmup_calls, warmup_seconds=earlier.warmup_seconds
                )
            trial.plans[side] = plan
            trial.files[side] = answer["files"]
            if not plan.cold and not trial.imports.bare:
                trial.imports.variables[side] = answer["variables"]
                trial.supervisor.preload(side, answer["preloaded"])
                trial.imports.needed[side] = answer["modules"]

    def _lines_run(self, child: Child, plan: Plan) -> dict[str, list[int]] | None:
        """Return the lines of changed files that head's calls run, or None if that is unknown."""
        trace = self._trial.imports.traces["head"]
        if not trace or trace.compiled:
            return None
        if not trace.runs_change:
            return {} if trace.works_alone else None
        child.renew()
        lines: dict[str, list[int]] = child.ask("lines_run", seconds=plan.seconds)
        return lines

    def _compare_pilots(self) -> None:
        """Look for differences that the usual rounds would hide, or would blame on the code."""
        trial = self._trial
        base, head = trial.plans["base"], trial.plans["head"]
        if len({*map(self._allocated_bytes, trial.sides)}) == 1:
            if trial.case.ranks:
                trial.heap.forget()  # The group's own threads touch pages at random.
            elif trial.case.threads > 1:
                trial.heap.allow_for_threads()
        if trial.heap.hides_a_change:
            trial.warnings.append(
                "the sides allocate differently, so both were timed with their page faults, as a "
                "user's process would be; the verdict stands"
            )
        base_code, head_code = map(trial.supervisor.code, trial.sides)
        trial.doubts += shared_builds(trial.files, head_code)
        trial.doubts += cached_changes(head, base_code, head_code)
        if values_differ(base.inputs, head.inputs):
            trial.doubts += edited_fixtures(trial.files["base"], base_code, head_code)
        if trial.core_count() == 1:
            trial.doubts += lost_parallelism(base, head)
        traces = [*filter(None, trial.imports.traces.values())]
        # Only the modules that both have: to base, the benchmark file is outside its checkout.
        differ = any(
            each.constants.get(name, digest) != digest
            for each in traces[1:]
            for name, digest in traces[0].constants.items()
        )
        if head_code.changed and (differ or any(each.runs_change for each in traces)):
            trial.advances = head.habits.get("advances") or base.habits.get("advances")
        if len({trace.constants["torch"] for trace in traces}) > 1:
            trial.warnings.append("set-up leaves torch with other global settings on each side")
        trial.inputs_are_random = inputs_are_random(base, head, self._base_again)
        trial.warnings += value_warnings(base, head, self._base_again)

    def _allocated_bytes(self, side: Side) -> float | None:
        counts = self._trial.counts.measurements(side)
        return next((each.value for each in counts if each.metric == ALLOCATED_BYTES), None)

    def _base_again(self, seed: int) -> dict[str, Summary]:
        """Return the ``inputs`` and first ``output`` of another process of base."""
        with (
            contextlib.suppress(CaseError),
            self._trial.children(["base"], f"seed {seed}") as children,
        ):
            self._trial.set_up(children, shuffle=False, seed=seed)
            found: dict[str, Summary] = children[0].ask("first_values")
            ask_all(children, "tear_down")
            return found
        return {}

    def _agree_on_plans(self) -> None:
        """Have all sides measured in one way, since any difference but their code is a bias."""
        trial = self._trial
        plans = [trial.plans[side] for side in trial.sides]
        trial.interleaved = len(plans) > 1 and not any(plan.once for plan in plans)
        techniques = [plan.technique for plan in plans if plan.technique]
        trial.has_cpu_side |= not all(plan.gpu for plan in plans)
        trial.replan(
            warmup_seconds=max((plan.warmup_seconds for plan in plans), default=0),
            memory_calls=max((plan.memory_calls or 0 for plan in plans), default=0) or None,
            gpu=any(plan.gpu for plan in plans),
            background=any(plan.background for plan in plans),
            shares_gil=any(plan.shares_gil for plan in plans),
            shares_core=trial.interleaved and all(map(self._can_share_core, trial.sides)),
            technique=functools.reduce(least_demanding, techniques) if techniques else None,
        )
        # Early calls are a little slower, so a side that noise gave fewer would always lose.
        if plans and max(p.seconds for p in plans) < _UNLIKE * min(p.seconds for p in plans):
            # A second call often still grows the heap, which would spoil a round of few samples.
            grows = trial.plans[trial.sides[0]].shares_core and plans[0].seconds < _SLOW_CALL
            trial.replan(warmup_calls=max(int(grows), *(plan.warmup_calls for plan in plans)))
        threads = trial.case.threads * max(1, trial.case.ranks)
        if threads > (cores := len(trial.supervisor.cores)):
            trial.warnings.append(f"its {threads} threads had only {cores} cores")

    def _can_share_core(self, side: Side) -> bool:
        trial = self._trial
        return can_share_core(trial.plans[side], trial.imports.traces.get(side), trial.core_count())
