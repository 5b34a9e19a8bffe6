"""Timing a case in forked Python processes: its pilot, its rounds and its profile."""

import contextlib
import dataclasses
import functools
import itertools
import random
import socket
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from benchgate.analysis.operators import Profile, explain
from benchgate.errors import InfrastructureError
from benchgate.execution.processes.child import CaseError, Child, gather
from benchgate.execution.trials.schedule import Schedule
from benchgate.execution.trials.timed_trial import TimedTrial
from benchgate.harness.workload import Plan, least_demanding
from benchgate.records.comparison import Explanation
from benchgate.records.metric import Metric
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
"""Seconds. A quick call that seems to need a longer warm-up than this gets a second pilot."""
_PROFILE_TURNS = 4
_PROFILE_SECONDS = 0.02
_MOST_PROFILED_CALLS = 100


class PythonTrial(TimedTrial):
    _timed_out_once: frozenset[Side] = frozenset()

    def pilot(self) -> None:
        self._pilot_all()
        if self._uses_gpu() and not self.case.needs_gpu:
            self._pilot_all()  # It used a GPU without saying so. Repeat it alone, under the lock.
        if self.fall_back():
            self._run_step(functools.partial(self._pilot, ["base"]))
        # Noise can look like warm-up, which every round would then pay for. Real warm-up recurs.
        if any(p.warmup_seconds > _DOUBTED_WARMUP > p.seconds for p in self.plans.values()):
            self._pilot_all()
        self._agree_on_plans()

    def run_round(self, schedule: Schedule, server: int = 0) -> None:
        answers = self._run_step(functools.partial(self._round, schedule, server))
        for side, samples in (answers or {}).items():
            for reading in itertools.chain(*samples[schedule.unrecorded :]):
                metric, method = Metric(**reading.pop("metric")), reading.pop("method")
                if self.methods[side].setdefault(metric, method) != method:
                    reason = Reason.METHOD_CHANGED(metric=metric.name, method=method)
                    self.errors[side] = CaseError(side, "failed", reason)
                self.samples[side][metric].append(Sample(self.rounds, **reading))
        self.rounds += answers is not None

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
        except (CaseError, InfrastructureError) as error:
            return Explanation(self.case.id, note=f"The profiler could not run it: {error}")
        # The first turn is left out, as it pays for the profiler's start.
        base, head = profiles["base"][1:], profiles["head"][1:]
        return explain(self.case.id, base, head, seconds * (ratio - 1))

    def _run_step(self, step: Callable[[], T]) -> T | None:
        """Run a step, repeating it after a side's first timeout. Record any other error."""
        while True:
            try:
                return step()
            except CaseError as error:
                if error.status != "timeout" or error.side in self._timed_out_once:
                    self.errors[error.side] = error
                    return None
                self._timed_out_once |= {error.side}

    def _pilot_all(self) -> None:
        """Pilot the sides together if there are cores for that, and one by one if that fails."""
        spare = len(self.sides) * self.case.threads <= len(self.supervisor.cores)
        failure = None
        if len(self.sides) > 1 and spare and not self._uses_gpu():
            try:
                self._pilot(self.sides)
                return
            except CaseError as error:
                failure = error
                if error.status == "timeout":
                    self._timed_out_once |= {error.side}
        for side in self.sides:
            self._run_step(functools.partial(self._pilot, [side]))
        if failure and not self.errors:
            self.warnings.append(f"{failure.side} failed once, but not alone: {failure.reason}")

    def _pilot(self, sides: Sequence[Side]) -> None:
        count = self._core_count()
        with self._children(sides, "pilot") as children:
            self._set_up(children, shuffle=False)
            for index, child in enumerate(children):
                child.send("pilot", cores=self.supervisor.cores[index * count :][:count])
            answers = gather(children)
        for side, answer in zip(sides, answers, strict=True):
            plan = Plan(**answer["plan"])
            if (earlier := self.plans.get(side)) and earlier.warmup_seconds < plan.warmup_seconds:
                plan = dataclasses.replace(
                    plan, warmup_calls=earlier.warmup_calls, warmup_seconds=earlier.warmup_seconds
                )
            self.plans[side] = plan
            self.files[side] = answer["files"]
            if not plan.cold:
                self.supervisor.preload(side, answer["modules"])

    def _agree_on_plans(self) -> None:
        """Have all sides measured in one way, since any difference but their code is a bias."""
        plans = [self.plans[side] for side in self.sides]
        self.interleaved = len(plans) > 1 and not any(plan.once for plan in plans)
        techniques = [plan.technique for plan in plans if plan.technique]
        for side in self.sides:
            self.plans[side] = dataclasses.replace(
                self.plans[side],
                warmup_seconds=max(plan.warmup_seconds for plan in plans),
                gpu=any(plan.gpu for plan in plans),
                background=any(plan.background for plan in plans),
                shares_gil=any(plan.shares_gil for plan in plans),
                technique=functools.reduce(least_demanding, techniques) if techniques else None,
            )
        if self.case.threads > (cores := len(self.supervisor.cores)):
            self.warnings.append(f"its {self.case.threads} threads had only {cores} cores")

    def _round(self, schedule: Schedule, server: int) -> Answers:
        sides = self.sides[:: -1 if self.rounds % 2 else 1]
        if self.interleaved and len(sides) == 2:
            try:
                return self._in_turns(sides, schedule, server)
            except CaseError as error:
                if not _may_be_crowded(error):
                    raise
                self.interleaved = False
                self.warnings.append(f"the sides could not run together ({error.reason})")
        answers = {}
        for side in sides:
            with self._warmed([side], server) as (child,):
                answers[side] = child.ask(
                    "sample", loops=schedule.loops[side], count=schedule.taken
                )
        return answers

    def _in_turns(self, sides: Sequence[Side], schedule: Schedule, server: int) -> Answers:
        stop = self.plans["head"].background
        with self._warmed(sides, server) as children:
            for child, peer, end in zip(children, children[::-1], socket.socketpair(), strict=True):
                with end:
                    child.send(
                        "take_turns",
                        [end.fileno()],
                        loops=schedule.loops[child.side],
                        count=schedule.taken,
                        first=child is children[0],
                        peer_to_stop=peer.pid if stop else None,
                    )
            return dict(zip(sides, gather(children), strict=True))

    @contextlib.contextmanager
    def _warmed(self, sides: Sequence[Side], server: int = 0) -> Iterator[list[Child]]:
        """Yield fresh children that are set up, warm and pinned to the same cores."""
        if any(plan.cold for plan in self.plans.values()):
            server += _FIRST_BARE_SERVER
        with self._children(sides, f"round {self.rounds}", server) as children:
            # On a GPU one at a time, or each would autotune and calibrate against the other.
            for together in [[child] for child in children] if self._uses_gpu() else [children]:
                self._set_up(together, shuffle=True)
                for child in together:
                    child.send("warm", plan=self.plans[child.side])
                gather(together)
            for child in children:
                child.ask("pin", cores=self.supervisor.cores[: self._core_count()])
            yield children

    @contextlib.contextmanager
    def _children(
        self, sides: Sequence[Side], heading: str, server: int = 0
    ) -> Iterator[list[Child]]:
        """Yield a new child for each side. If the block succeeds, let them tear the case down."""
        wanted = [(side, self.log(side, heading)) for side in sides]
        timeout = self.case.timeout or self.supervisor.suite.timeout
        with self._gpus_locked(), self.supervisor.children(wanted, timeout, server) as children:
            yield children
            for child in children:
                child.send("tear_down")
            gather(children)

    def _set_up(self, children: Sequence[Child], shuffle: bool) -> None:
        for child in children:
            child.send(
                "set_up",
                **self.supervisor.locate(child.side, self.case.kind),
                case=self.cases[child.side],
                layout=random.getrandbits(32) if shuffle else None,
            )
        gather(children)

    def _core_count(self) -> int:
        return max(self.case.threads, _GPU_CORES if self._uses_gpu() else 1)


def _may_be_crowded(error: CaseError) -> bool:
    """Return whether the other side's presence could explain a failure.

    Two sides may not fit in memory or on a port together, and a side that hangs stalls both.
    """
    outside_sampling = error.step in ("set_up", "warm", "tear_down") and not error.wrong_code
    return outside_sampling or error.status == "timeout" or error.out_of_memory
