"""Timing a case in forked Python processes: its pilot, its rounds and its profile."""

import contextlib
import dataclasses
import functools
import itertools
import random
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from benchgate.analysis.operators import Profile, explain
from benchgate.errors import InfrastructureError
from benchgate.execution.processes.child import CaseError, Child, ask_all, gather
from benchgate.execution.trials.differences import (
    HeapCheck,
    Summary,
    inputs_are_chance,
    shared_builds,
    value_warnings,
)
from benchgate.execution.trials.schedule import Schedule
from benchgate.execution.trials.shared_core import SharingCheck, can_share_core
from benchgate.execution.trials.shared_imports import SharedImports, Trace
from benchgate.execution.trials.timed_trial import FilesUsed, TimedTrial
from benchgate.harness.workload import Plan, least_demanding
from benchgate.records.comparison import Explanation
from benchgate.records.metric import OWN_TIME, Metric
from benchgate.records.reasons import Reason
from benchgate.records.result import Sample, Side

T = TypeVar("T")
Answers = dict[Side, list[list[dict[str, Any]]]]
"""For each side, the readings of each sample, and last those that cover its whole process."""

_GPU_CORES = 4
"""The cores that a GPU case gets, as autograd and the driver have threads of their own."""
_FIRST_BARE_SERVER = 2
"""Fork servers from this number on preload nothing, whatever other cases' pilots imported."""
_DOUBTED_WARMUP = 0.05
"""Seconds. A quick call that seems to need a longer warm-up than this gets a second pilot,
if that costs less than the warm-up would in ``_USUAL_ROUNDS``."""
_USUAL_ROUNDS = 12
_UNLIKE = 4
"""Sides whose calls differ by this factor keep their own numbers of warm-up calls."""
_ALONE_SECONDS = 0.04
"""How long each side is timed alone, to check a round on a shared core."""
_PROFILE_TURNS = 4
_PROFILE_SECONDS = 0.02
_MOST_PROFILED_CALLS = 100


class _RoundVoid(Exception):
    """The round showed that the case must be measured in another way, which has been chosen."""


class PythonTrial(TimedTrial):
    def __post_init__(self) -> None:
        super().__post_init__()
        self._timed_out_once: set[Side] = set()
        self._imports = SharedImports(self.supervisor, self.cases)
        self._sharing = SharingCheck()
        self._heap = HeapCheck(self.case.threshold or self.supervisor.suite.threshold)
        self._start_up: dict[Side, list[dict[str, Any]]] = {}
        """The readings of what the latest processes took to start."""

    def files_used(self) -> list[FilesUsed] | None:
        with contextlib.suppress(CaseError), self._children(self.sides, "trace") as children:
            for index, child in enumerate(children):
                cores = self._pilot_cores(index) or self.supervisor.cores
                child.send("trace_files", **self._request(child), cores=cores)
            if all(found := gather(children)):
                return [FilesUsed(**each) for each in found]
        return None

    def pilot(self) -> None:
        started = time.monotonic()
        self._pilot_all()
        worth_doubting = max(_DOUBTED_WARMUP, (time.monotonic() - started) / _USUAL_ROUNDS)
        if self._uses_gpu() and not self.case.needs_gpu:
            self._pilot_all()  # It used a GPU without saying so. Repeat it alone, under the lock.
        if self.fall_back():
            self._run_step(functools.partial(self._pilot, ["base"]))
        # Noise can look like warm-up, which every round would then pay for. Real warm-up recurs.
        if any(p.warmup_seconds > worth_doubting > p.seconds for p in self.plans.values()):
            self._pilot_all()
        if len(self.sides) > 1:
            self._compare_pilots()
        self._agree_on_plans()

    def share_imports(self, trials: Sequence[TimedTrial]) -> None:
        needs = [trial._imports.needed for trial in trials if isinstance(trial, PythonTrial)]
        self._imports.inherit(
            {
                side: tuple(dict.fromkeys(name for need in needs for name in need.get(side, ())))
                for side in self.sides
            }
        )

    def run_round(self, schedule: Schedule, server: int = 0) -> None:
        try:
            answers = self._run_step(functools.partial(self._round, schedule, server))
        except _RoundVoid:
            return
        for side, samples in (answers or {}).items():
            start_up = self._start_up[side] if self.supervisor.compares else []
            for reading in itertools.chain(*samples[schedule.unrecorded :], start_up):
                metric, method = Metric(**reading.pop("metric")), reading.pop("method")
                if self.methods[side].setdefault(metric, method) != method:
                    reason = Reason.METHOD_CHANGED(metric=metric.name, method=method)
                    self.errors[side] = CaseError(side, "failed", reason)
                self.samples[side][metric].append(Sample(self.rounds, **reading))
        self.rounds += answers is not None
        self.has_side_servers |= self._imports.in_use
        self.inherited_set_up_imports = self._imports.ran_ahead

    def seconds_to_start(self, server: int) -> float:
        return self._imports.seconds_to_start(server)

    def explain(self, ratio: float) -> Explanation:
        seconds = self.plans["base"].seconds
        loops = max(1, min(_MOST_PROFILED_CALLS, round(_PROFILE_SECONDS / seconds)))
        profiles: dict[Side, list[Profile]] = {side: [] for side in self.sides}
        try:
            for sides in [self.sides] if self.interleaved else [[side] for side in self.sides]:
                with self._warmed(sides) as children:
                    for turn in range(1 + _PROFILE_TURNS):
                        for child in children[:: 1 if turn % 2 else -1]:
                            profiles[child.side].append(child.ask("profile", loops=loops))
        except (CaseError, InfrastructureError, _RoundVoid) as error:
            return Explanation(self.case.id, note=f"The profiler could not run it: {error}")
        # The first turn is left out, as it pays for the profiler's start.
        base, head = profiles["base"][1:], profiles["head"][1:]
        return explain(self.case.id, base, head, seconds * (ratio - 1))

    def _run_step(self, step: Callable[[], T]) -> T | None:
        """Run a step, and record its error if it has one.

        It is repeated after a side's first timeout. One that failed in a side server's child is
        repeated in an ordinary one, since the case may not bear a fork after its imports.
        """
        forked: CaseError | None = None
        while True:
            try:
                done = step()
            except CaseError as error:
                again = error.status == "timeout" and error.side not in self._timed_out_once
                self._note_timeout(error)
                if self._imports.in_use and error.status != "skipped":
                    forked, self._imports.allowed = error, False
                elif not again:
                    self.errors[error.side] = error
                    self._imports.allowed |= forked is not None  # The server was not to blame.
                    return None
            else:
                if forked:
                    self.warnings.append(
                        f"{forked.side} failed once when it was forked after its imports, so "
                        f"each round imported afresh: {forked.reason}"
                    )
                return done

    def _note_timeout(self, error: CaseError) -> None:
        """After a timeout, import afresh, so that the next try is the last."""
        if error.status == "timeout":
            self._timed_out_once.add(error.side)
            self._imports.allowed = False

    def _pilot_all(self) -> None:
        """Pilot the sides together if there are cores for that, and one by one if that fails."""
        failure = None
        if len(self.sides) > 1 and self._has_room_for_all():
            try:
                self._pilot(self.sides)
                return
            except CaseError as error:
                failure = error
                self._note_timeout(error)
        for side in self.sides:
            self._run_step(functools.partial(self._pilot, [side]))
        if failure and not self.errors and not self.warnings:
            self.warnings.append(f"{failure.side} failed once, but not alone: {failure.reason}")

    def _pilot(self, sides: Sequence[Side]) -> None:
        traced = self.supervisor.compares
        with self._children(sides, "pilot") as children:
            started = time.monotonic()
            self._set_up(children, shuffle=False)
            self.set_up_seconds = time.monotonic() - started
            constants = ask_all(children, "constants") if traced else []
            for index, child in enumerate(children):
                child.send("pilot", cores=self._pilot_cores(index))
            answers = gather(children)
            if traced:
                self._imports.traces |= _trace(children, constants)
                for child, answer in zip(children, answers, strict=True):
                    if child.side == "head":
                        self.lines = self._lines_run(child, Plan(**answer["plan"]))
                self._heap.count(children, [answer["plan"]["seconds"] for answer in answers])
            ask_all(children, "tear_down")
        for side, answer in zip(sides, answers, strict=True):
            plan = Plan(**answer["plan"])
            if (earlier := self.plans.get(side)) and earlier.warmup_seconds < plan.warmup_seconds:
                plan = dataclasses.replace(
                    plan, warmup_calls=earlier.warmup_calls, warmup_seconds=earlier.warmup_seconds
                )
            self.plans[side] = plan
            self.files[side] = answer["files"]
            if not plan.cold:
                self.supervisor.preload(side, answer["preloaded"])
                self._imports.needed[side] = answer["modules"]

    def _lines_run(self, child: Child, plan: Plan) -> dict[str, list[int]] | None:
        trace = self._imports.traces["head"]
        if not trace or trace.compiled:
            return None
        if not trace.runs_change:
            return {} if trace.works_alone else None
        child.renew()
        lines: dict[str, list[int]] = child.ask("lines_run", seconds=plan.seconds)
        return lines

    def _compare_pilots(self) -> None:
        """Look for differences that the usual rounds would hide, or would blame on the code."""
        base, head = self.plans["base"], self.plans["head"]
        if self._heap.hides_a_change:
            self.warnings.append("the sides allocate differently, so times include page faults")
        self.doubts += shared_builds(self.files, self.supervisor.code("head"))
        traces = [*filter(None, self._imports.traces.values())]
        if len({trace.constants["torch"] for trace in traces}) > 1:
            self.warnings.append("set-up leaves torch with other global settings on each side")
        self.inputs_are_chance = inputs_are_chance(base, head, self._base_again)
        self.warnings += value_warnings(base, head, self._base_again)

    def _base_again(self, seed: int) -> dict[str, Summary]:
        """Return the ``inputs`` and first ``output`` of another process of base."""
        with contextlib.suppress(CaseError), self._children(["base"], f"seed {seed}") as children:
            self._set_up(children, shuffle=False, seed=seed)
            found: dict[str, Summary] = children[0].ask("first_values")
            ask_all(children, "tear_down")
            return found
        return {}

    def _agree_on_plans(self) -> None:
        """Have all sides measured in one way, since any difference but their code is a bias."""
        plans = [self.plans[side] for side in self.sides]
        self.interleaved = len(plans) > 1 and not any(plan.once for plan in plans)
        techniques = [plan.technique for plan in plans if plan.technique]
        self._replan(
            warmup_seconds=max((plan.warmup_seconds for plan in plans), default=0),
            memory_calls=max((plan.memory_calls or 0 for plan in plans), default=0) or None,
            gpu=any(plan.gpu for plan in plans),
            background=any(plan.background for plan in plans),
            shares_gil=any(plan.shares_gil for plan in plans),
            shares_core=self.interleaved and all(map(self._can_share_core, self.sides)),
            technique=functools.reduce(least_demanding, techniques) if techniques else None,
        )
        # Early calls are a little slower, so a side that noise gave fewer would always lose.
        if plans and max(p.seconds for p in plans) < _UNLIKE * min(p.seconds for p in plans):
            self._replan(warmup_calls=max(plan.warmup_calls for plan in plans))
        if self.case.threads > (cores := len(self.supervisor.cores)):
            self.warnings.append(f"its {self.case.threads} threads had only {cores} cores")

    def _replan(self, **changes: Any) -> None:
        for side in self.sides:
            self.plans[side] = dataclasses.replace(self.plans[side], **changes)

    def _can_share_core(self, side: Side) -> bool:
        return can_share_core(self.plans[side], self._imports.traces.get(side), self.case.threads)

    def _stop_sharing_core(self) -> None:
        """Take turns from now on, and drop the rounds so far, which are of another method."""
        self._replan(shares_core=False)
        self.samples.clear()
        self.methods.clear()
        self.rounds = 0

    def _round(self, schedule: Schedule, server: int) -> Answers:
        sides = self.sides[:: -1 if self.rounds % 2 else 1]
        if self.interleaved and len(sides) == 2:
            try:
                return self._together(sides, schedule, server)
            except CaseError as error:
                if self._imports.in_use or not _may_be_crowded(error):
                    raise
                self.interleaved = False
                self.warnings.append(f"the sides could not run together ({error.reason})")
        if self.plans[sides[0]].shares_core:
            self._stop_sharing_core()
            raise _RoundVoid
        answers = {}
        for side in sides:
            with self._warmed([side], server) as (child,):
                answers[side] = child.ask(
                    "sample", loops=schedule.loops[side], count=schedule.taken
                )
        return answers

    def _together(self, sides: Sequence[Side], schedule: Schedule, server: int) -> Answers:
        """Run a round in which both sides are alive: they take turns, or share a core."""
        plan = self.plans["head"]
        with self._warmed(sides, server) as children:
            try:
                answers = _sample_together(children, schedule, plan)
                if plan.shares_core:
                    self._check_sharing(children, answers)
            except CaseError as error:
                if error.status != "skipped" and self._sample_more_gently(schedule, error):
                    raise _RoundVoid from None
                raise
        if plan.shares_core:
            # A call is read by the wall clock if other threads helped it, or it mostly waited.
            methods = {sample[0]["method"] for taken in answers.values() for sample in taken[:-1]}
            if methods != {OWN_TIME} or self._sharing.failed:
                self._stop_sharing_core()
                raise _RoundVoid
        return answers

    def _check_sharing(self, children: Sequence[Child], shared: Answers) -> None:
        """Time each side alone, once in each order, for as long as sharing is in doubt."""
        calls = max(1, round(_ALONE_SECONDS / self.plans["head"].seconds))
        for order in (children, children[::-1]):
            if self._sharing.wants_calls_alone:
                alone = {child.side: child.ask("sample", loops=1, count=calls) for child in order}
                self._sharing.add(_times(shared), _times(alone))

    def _sample_more_gently(self, schedule: Schedule, error: CaseError) -> bool:
        """After a failure, give up long rounds and the shared core. Return whether it had either.

        A call may use up an iterator, or clash with the other side's over a file.
        """
        if not (schedule.lengthened or self.plans["head"].shares_core):
            return False
        self.bears_long_rounds = False
        self._note_timeout(error)
        if self.plans["head"].shares_core:
            self._stop_sharing_core()
        self.warnings.append(
            f"the sides took turns in short rounds, after {error.side} failed: {error.reason}"
        )
        return True

    @contextlib.contextmanager
    def _warmed(self, sides: Sequence[Side], server: int = 0) -> Iterator[list[Child]]:
        """Yield fresh children that are set up, warm and pinned to the same cores.

        If the block succeeds, let them tear the case down.
        """
        if cold := any(plan.cold for plan in self.plans.values()):
            self._imports.allowed = False
        with self._children(sides, f"round {self.rounds}", server, cold) as children:
            started, unchecked, constants = time.monotonic(), self._imports.unchecked, []
            for together in [children] if self._has_room_for_all() else [[c] for c in children]:
                self._set_up(together, shuffle=True)
                constants += ask_all(together, "constants") if unchecked else []
                for child in together:
                    child.send("warm", plan=self.plans[child.side])
                for child, readings in zip(together, gather(together), strict=True):
                    self._start_up[child.side] = readings
            self.set_up_seconds = time.monotonic() - started
            if unchecked and not self._imports.check(_trace(children, constants)):
                raise _RoundVoid("it ran other code after a fork")
            for child in children:
                child.ask("pin", cores=self.supervisor.cores[: self._core_count()])
            yield children
            ask_all(children, "tear_down")

    @contextlib.contextmanager
    def _children(
        self, sides: Sequence[Side], heading: str, server: int = 0, bare: bool = False
    ) -> Iterator[list[Child]]:
        wanted = [(side, self.log(side, heading)) for side in sides]
        # Ask for every side's server even for one child, so that the sides are treated alike.
        origins = self._imports.servers(self.sides, server, self.timeout)
        server = server % 2 + _FIRST_BARE_SERVER * bare
        with (
            self._gpus_locked(),
            self.supervisor.children(wanted, self.timeout, server, origins) as children,
        ):
            yield children

    def _set_up(self, children: Sequence[Child], shuffle: bool, seed: int = 0) -> None:
        for child in children:
            layout = random.getrandbits(32) if shuffle else None
            own_heap = shuffle and self._heap.hides_a_change
            child.send(
                "set_up", **self._request(child), layout=layout, own_heap=own_heap, seed=seed
            )
        gather(children)

    def _request(self, child: Child) -> dict[str, Any]:
        return self.supervisor.locate(child.side, self.case.kind) | {"case": self.cases[child.side]}

    def _has_room_for_all(self) -> bool:
        """Return whether the sides can be set up and warmed at once.

        On a GPU each would autotune against the other. Threads without a core stall their pool.
        """
        cores = len(self.supervisor.cores)
        return len(self.sides) * self.case.threads <= cores and not self._uses_gpu()

    def _pilot_cores(self, index: int) -> list[int]:
        return self.supervisor.cores[index * self._core_count() :][: self._core_count()]

    def _core_count(self) -> int:
        return max(self.case.threads, _GPU_CORES if self._uses_gpu() else 1)


def _sample_together(children: Sequence[Child], schedule: Schedule, plan: Plan) -> Answers:
    for child, peer, end in zip(children, children[::-1], socket.socketpair(), strict=True):
        with end:
            child.send(
                "take_turns",
                [end.fileno()],
                loops=schedule.loops[child.side],
                count=schedule.taken,
                first=child is children[0],
                peer_to_stop=peer.pid if plan.background and not plan.shares_core else None,
                at_once=plan.shares_core,
            )
    return {child.side: answer for child, answer in zip(children, gather(children), strict=True)}


def _times(answers: Answers) -> dict[Side, list[float]]:
    return {side: [sample[0]["value"] for sample in taken[:-1]] for side, taken in answers.items()}


def _trace(children: Sequence[Child], constants: list[Any]) -> dict[Side, Trace | None]:
    for child in children:
        child.renew()
    traces = map(Trace.of, constants, ask_all(children, "trace"))
    return {child.side: trace for child, trace in zip(children, traces, strict=True)}


def _may_be_crowded(error: CaseError) -> bool:
    """Return whether the other side's presence could explain a failure.

    Two sides may not fit in memory or on a port together, and a side that hangs stalls both.
    """
    outside_sampling = error.step in ("set_up", "warm", "tear_down") and not error.wrong_code
    return outside_sampling or error.status == "timeout" or error.out_of_memory
