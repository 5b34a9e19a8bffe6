"""A case's pilot and rounds in Python processes, on one side or on two."""

import contextlib
import dataclasses
import functools
import itertools
import random
import socket
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from benchgate.execution.processes.child import CaseError, Child, gather
from benchgate.execution.processes.supervisor import Supervisor
from benchgate.execution.trials.schedule import Schedule
from benchgate.execution.trials.trial import Trial
from benchgate.harness.workload import Plan, least_demanding
from benchgate.records.case import Case
from benchgate.records.environment import Environment
from benchgate.records.metric import Metric
from benchgate.records.result import Sample, Side

T = TypeVar("T")
Readings = dict[Side, list[dict[str, Any]]]

_GPU_CORES = 4
"""Autograd and the driver have threads of their own."""
_BARE_PARENTS = 2
"""Parents from this number on preload nothing, whatever other cases' pilots imported."""
_DOUBTED_WARMUP = 0.05


class PythonTrial(Trial):
    def __init__(
        self, supervisor: Supervisor, case: Case, environments: Mapping[Side, Environment]
    ) -> None:
        super().__init__(supervisor, case, environments)
        self.interleaved = len(environments) > 1
        self._cases = dict.fromkeys(environments, case)
        self._may_retry = set(environments)

    def pilot(self, base_case: Case | None = None) -> None:
        self._skip_what_lacks_labels()
        self._pilot_all()
        if self._uses_gpu() and not self.case.needs_gpu:
            self._pilot_all()  # It never said so; this time it is alone, and holds the lock.
        if base_case and base_case.source == self.case.source:
            self._fall_back_to(base_case)
        # Noise can still pass for warm-up, which every round would pay for; but it does not recur.
        if any(p.warmup_seconds > _DOUBTED_WARMUP > p.seconds for p in self.plans.values()):
            self._pilot_all()
        self._agree_on_plans()

    def run_round(self, schedule: Schedule, parent: int = 0) -> None:
        readings = self._attempt(functools.partial(self._round, schedule, parent))
        for side, taken in (readings or {}).items():
            for reading in taken:
                metric, method = Metric(**reading.pop("metric")), reading.pop("method")
                if self.methods[side].setdefault(metric, method) != method:
                    reason = f"the method of {metric.name} changed between rounds, to {method}"
                    self.errors[side] = CaseError(side, "failed", reason)
                self.samples[side][metric].append(Sample(self.rounds, **reading))
        self.rounds += readings is not None

    @contextlib.contextmanager
    def warmed(self, sides: Sequence[Side], parent: int = 0) -> Iterator[list[Child]]:
        """Give fresh children that are set up, warm and on the same cores."""
        if any(plan.cold for plan in self.plans.values()):
            parent += _BARE_PARENTS
        with self._children(sides, f"round {self.rounds}", parent) as children:
            # On a GPU one at a time, or each would autotune and calibrate against the other.
            for together in [[child] for child in children] if self._uses_gpu() else [children]:
                for child in together:
                    plan, layout = self.plans[child.side], random.getrandbits(32)
                    child.send("warm", **self._subject(child.side), plan=plan, layout=layout)
                gather(together)
            for child in children:
                child.ask("pin", cores=self._supervisor.cores[: self._core_count()])
            yield children

    def _attempt(self, step: Callable[[], T]) -> T | None:
        """Retry a side's first timeout; anything else is that side's end."""
        while True:
            try:
                return step()
            except CaseError as error:
                if error.status == "timeout" and error.side in self._may_retry:
                    self._may_retry.remove(error.side)
                    continue
                self.errors[error.side] = error
                return None

    def _fall_back_to(self, base_case: Case) -> None:
        """One import that base lacks must not turn every case of a file into a new one."""
        error = self.errors.get("base")
        if not error or not error.may_be_incompatible or "head" in self.errors:
            return
        del self.errors["base"]
        self._cases["base"] = base_case
        self._attempt(functools.partial(self._pilot, ["base"]))
        if "base" not in self.errors:
            self.warnings.append(f"base ran its own benchmark file, as head's gave {error.reason}")

    def _pilot_all(self) -> None:
        """Save time where there are cores to spare. A failure counts only if it recurs alone."""
        spare = 2 * self.case.threads <= len(self._supervisor.cores)
        failure = None
        if len(self.sides) == 2 and spare and not self._uses_gpu():
            try:
                self._pilot(self.sides)
                return
            except CaseError as error:
                failure = error
                if error.status == "timeout":
                    self._may_retry.discard(error.side)
        for side in self.sides:
            self._attempt(functools.partial(self._pilot, [side]))
        if failure and not self.errors:
            self.warnings.append(f"{failure.side} failed once, but not alone: {failure.reason}")

    def _pilot(self, sides: Sequence[Side]) -> None:
        count = self._core_count()
        with self._children(sides, "pilot") as children:
            for index, child in enumerate(children):
                cores = self._supervisor.cores[index * count :][:count]
                child.send("pilot", **self._subject(child.side), cores=cores)
            answers = gather(children)
        for side, answer in answers.items():
            plan = Plan(**answer["plan"])
            if (earlier := self.plans.get(side)) and earlier.warmup_seconds < plan.warmup_seconds:
                plan = dataclasses.replace(
                    plan, warmup_calls=earlier.warmup_calls, warmup_seconds=earlier.warmup_seconds
                )
            self.plans[side] = plan
            self.files[side] = answer["files"]
            if not plan.cold:
                self._supervisor.preload(side, answer["modules"])

    def _agree_on_plans(self) -> None:
        plans = [self.plans[side] for side in self.sides]
        self.interleaved = len(plans) > 1 and all(p.sliceable and not p.once for p in plans)
        techniques = [plan.technique for plan in plans if plan.technique]
        for side in self.sides:
            # Whatever differs between the sides, other than their code, can become a bias.
            self.plans[side] = dataclasses.replace(
                self.plans[side],
                warmup_seconds=max(plan.warmup_seconds for plan in plans),
                gpu=any(plan.gpu for plan in plans),
                background=any(plan.background for plan in plans),
                shares_gil=any(plan.shares_gil for plan in plans),
                technique=functools.reduce(least_demanding, techniques) if techniques else None,
            )
        if self.case.threads > (cores := len(self._supervisor.cores)):
            self.warnings.append(f"its {self.case.threads} threads had only {cores} cores")

    def _round(self, schedule: Schedule, parent: int) -> Readings:
        sides = self.sides[:: -1 if self.rounds % 2 else 1]
        if self.interleaved and len(sides) == 2:
            try:
                return self._in_turns(sides, schedule, parent)
            except CaseError as error:
                if not self._may_be_crowded(error):
                    raise
                self.interleaved = False
                self.warnings.append(f"the sides could not run together ({error.reason})")
        return {side: self._alone(side, schedule, parent) for side in sides}

    def _may_be_crowded(self, error: CaseError) -> bool:
        """Whether the other side's presence could explain a failure; running alone will tell.

        They may not fit in memory or on a port together, and a side that hangs stalls both.
        """
        in_set_up = error.step == "warm" and not error.wrong_code
        return in_set_up or error.status == "timeout" or error.out_of_memory

    def _alone(self, side: Side, schedule: Schedule, parent: int) -> list[dict[str, Any]]:
        with self.warmed([side], parent) as (child,):
            count = schedule.unrecorded + schedule.samples
            taken = child.ask("sample", loops=schedule.loops[side], count=count)
        return list(itertools.chain(*taken[schedule.unrecorded :]))

    def _in_turns(self, sides: Sequence[Side], schedule: Schedule, parent: int) -> Readings:
        stop = self.plans["head"].background
        with self.warmed(sides, parent) as children:
            for child, peer, end in zip(children, children[::-1], socket.socketpair(), strict=True):
                with end:
                    child.send(
                        "take_turns",
                        [end.fileno()],
                        loops=schedule.loops[child.side],
                        count=schedule.unrecorded + schedule.samples,
                        first=child is children[0],
                        peer_to_stop=peer.pid if stop else None,
                    )
            answers = gather(children)
        return {
            side: list(itertools.chain(*taken[schedule.unrecorded :]))
            for side, taken in answers.items()
        }

    @contextlib.contextmanager
    def _children(
        self, sides: Sequence[Side], title: str, parent: int = 0
    ) -> Iterator[list[Child]]:
        logs = {side: self._supervisor.workspace.log(self.case.id, side) for side in sides}
        for log in logs.values():
            with log.open("a", encoding="utf-8") as file:
                print(f"# {self.case.token}: {title}", file=file)
        timeout = self.case.timeout or self._supervisor.suite.timeout
        with self._gpus_locked(), self._supervisor.children(logs, timeout, parent) as children:
            yield children

    def _subject(self, side: Side) -> dict[str, Any]:
        return {"case": self._cases[side], "code": self._supervisor.code(side)}

    def _core_count(self) -> int:
        return max(self.case.threads, _GPU_CORES if self._uses_gpu() else 1)
