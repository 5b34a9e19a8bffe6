"""Timing a case in forked Python processes: its rounds and its profile."""

import contextlib
import dataclasses
import functools
import itertools
import socket
import statistics
import time
from collections.abc import Iterator, Sequence
from typing import Any

from benchgate.errors import InfrastructureError
from benchgate.execution.processes.child import CaseError, Child, ask_all, gather
from benchgate.execution.trials.call_counts import PROCESSES
from benchgate.execution.trials.forked_trial import ForkedTrial, trace_calls
from benchgate.execution.trials.pilots import Pilots
from benchgate.execution.trials.schedule import Schedule
from benchgate.execution.trials.shared_core import SharingCheck, start_delay
from benchgate.execution.trials.timed_trial import TimedTrial
from benchgate.harness.timing.kernel_slices import LONG_SLICE_SECONDS
from benchgate.records.comparison import Comparison, Explanation
from benchgate.records.metric import CALL_COUNTS, OWN_TIME, RECORDED, Metric
from benchgate.records.reasons import Reason
from benchgate.records.result import Result, Sample, Side

Answers = dict[Side, list[list[dict[str, Any]]]]
"""For each side, the readings of each sample, and last those that cover its whole process."""

_ALONE_SECONDS = 0.04
"""How long each side is timed alone, to check a round on a shared core."""


class _RoundVoid(Exception):
    """The round must be run again, in another way if one has been chosen."""


class PythonTrial(ForkedTrial):
    def __post_init__(self) -> None:
        super().__post_init__()
        self._sharing = SharingCheck()
        self._start_up: dict[Side, list[dict[str, Any]]] = {}
        """The readings of what the latest processes took to start."""
        self._recorded: dict[Side, list[dict[str, Any]]] = {}
        """What the latest processes gave to ``record``."""
        self._crashes: list[CaseError] = []
        """The processes that died while the sides were being sampled together."""

    def pilot(self) -> None:
        Pilots(self).run()
        single = any(plan.once and not plan.cold for plan in self.plans.values())
        if single and any(map(self.gates, CALL_COUNTS.values())):
            self.run_step(self._count_single_calls)

    def share_imports(self, trials: Sequence[TimedTrial]) -> None:
        needs = [trial.imports.needed for trial in trials if isinstance(trial, PythonTrial)]
        self.imports.inherit(
            {
                side: tuple(dict.fromkeys(name for need in needs for name in need.get(side, ())))
                for side in self.sides
            }
        )

    def run_round(self, schedule: Schedule, server: int = 0) -> None:
        try:
            answers = self.run_step(functools.partial(self._round, schedule, server))
        except _RoundVoid:
            return
        if answers and len(self._crashes) == 1:
            self.errors[self._crashes[0].side] = self._crashes[0]
        for side, samples in (answers or {}).items():
            start_up = self._start_up[side] if self.supervisor.compares else []
            own = [{**each, "method": RECORDED, "loops": 1} for each in self._recorded[side]]
            self.thresholds |= {each["metric"]["name"]: each.pop("threshold") for each in own}
            for reading in itertools.chain(*samples[schedule.unrecorded :], start_up, own):
                metric, method = Metric(**reading.pop("metric")), reading.pop("method")
                if self.methods[side].setdefault(metric, method) != method:
                    reason = Reason.METHOD_CHANGED(metric=metric.name, method=method)
                    self.errors[side] = CaseError(side, "failed", reason)
                self.samples[side][metric].append(Sample(self.rounds, **reading))
        self.rounds += answers is not None
        self.has_side_servers |= self.imports.in_use
        self.inherited_set_up_imports = self.imports.ran_ahead

    def seconds_to_start(self, server: int) -> float:
        for_torch = self.supervisor.seconds_to_start(server, self.imports.bare or self._is_cold())
        return for_torch + self.imports.seconds_to_start(server)

    def start_apart(self) -> dict[Side, dict[str, float]]:
        if not (self.interleaved and self.has_room_for_all()):
            return {}
        times = {}
        try:
            for side in self.sides:
                with self._warmed([side]):
                    times[side] = {r["metric"]["name"]: r["value"] for r in self._start_up[side]}
        except (CaseError, _RoundVoid):
            return {}
        return times

    def explain(self, grown: Sequence[Comparison]) -> Explanation | None:
        if self._is_cold():
            return None
        from benchgate.execution.trials.explaining import explain  # Imports numpy.

        try:
            return explain(self, grown, self._warmed)
        except (CaseError, InfrastructureError, _RoundVoid) as error:
            return Explanation(self.case.id, note=f"The profiler could not run it: {error}")

    def result(self, side: Side) -> Result:
        result = super().result(side)
        if result.status != "ok" or not self.plans[side].shares_core:
            return result
        if self._sharing.long_slices:
            result.details["kernel_slice_seconds"] = LONG_SLICE_SECONDS
        return dataclasses.replace(result, warnings=(*result.warnings, *self._sharing.warnings))

    def _is_cold(self) -> bool:
        return any(plan.cold for plan in self.plans.values())

    def _count_single_calls(self) -> None:
        """Count a call that a process can make only once. That takes processes of its own."""
        for side, process in itertools.product(self.sides, range(PROCESSES)):
            with self._warmed([side], process) as children:
                self.counts.take(children, process, self.plans.values())

    def _count_in_round(self, children: Sequence[Child]) -> None:
        """After its samples, count in the first round that is not from the pilot's fork server."""
        plan = self.plans[children[0].side]
        if self.rounds == len(self.sides) - 1 and not plan.once:
            for together in self._in_groups(children):
                for index, child in enumerate(together):
                    child.ask("pin", cores=self.pilot_cores(index))
                self.counts.take(together, 1, self.plans.values())

    def _in_groups(self, children: Sequence[Child]) -> list[Sequence[Child]]:
        """Return the children as one group if there are cores for all, and else one by one."""
        return [children] if self.has_room_for_all() else [[child] for child in children]

    def _stop_sharing_core(self) -> None:
        self.replan(shares_core=False)
        self._drop_rounds()

    def _drop_rounds(self) -> None:
        """Forget the rounds so far, which were measured in another way than the next will be."""
        self.samples.clear()
        self.methods.clear()
        self.rounds = 0

    def _round(self, schedule: Schedule, server: int) -> Answers:
        sides = self.sides[:: -1 if self.rounds % 2 else 1]
        if self.interleaved and len(sides) == 2:
            try:
                return self._together(sides, schedule, server)
            except CaseError as error:
                if self.imports.in_use or not _may_be_crowded(error):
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
                self._count_in_round([child])
        return answers

    def _together(self, sides: Sequence[Side], schedule: Schedule, server: int) -> Answers:
        """Run a round in which both sides are alive: they take turns, or share a core."""
        plan = self.plans["head"]
        with self._warmed(sides, server) as children:
            try:
                answers = self._sample_together(children, schedule)
                if plan.shares_core:
                    self._check_sharing(children, answers)
            except CaseError as error:
                self._repeat_after_first_crash(error)
                if error.status != "skipped" and self._sample_more_gently(schedule, error):
                    raise _RoundVoid from None
                raise
            self._count_in_round(children)
        if plan.shares_core:
            # A call is read by the wall clock if other threads helped it, or it mostly waited.
            methods = {sample[0]["method"] for taken in answers.values() for sample in taken[:-1]}
            if methods != {OWN_TIME} or self._sharing.failed:
                self._stop_sharing_core()
                raise _RoundVoid
            if self._sharing.try_long_slices(min(map(statistics.median, _times(answers).values()))):
                self._drop_rounds()
                raise _RoundVoid
        return answers

    def _sample_together(self, children: Sequence[Child], schedule: Schedule) -> Answers:
        plan, sharing = self.plans["head"], None
        if plan.shares_core:
            delay = start_delay(schedule.taken * schedule.loops["head"] * plan.seconds)
            sharing = {"delay": delay, "long_slices": self._sharing.long_slices}
        for child, peer, end in zip(children, children[::-1], socket.socketpair(), strict=True):
            with end:
                child.send(
                    "take_turns",
                    [end.fileno()],
                    loops=schedule.loops[child.side],
                    count=schedule.taken,
                    first=child is children[0],
                    peer_to_stop=peer.pid if plan.background and not sharing else None,
                    sharing=sharing,
                )
        return dict(zip((child.side for child in children), gather(children), strict=True))

    def _check_sharing(self, children: Sequence[Child], shared: Answers) -> None:
        """Time each side alone, once in each order, for as long as sharing is in doubt."""
        calls = max(1, round(_ALONE_SECONDS / self.plans["head"].seconds))
        for order in (children, children[::-1]):
            if self._sharing.wants_calls_alone:
                alone = {child.side: child.ask("sample", loops=1, count=calls) for child in order}
                piloted = {side: plan.seconds for side, plan in self.plans.items()}
                self._sharing.add(_times(shared), _times(alone), piloted)

    def _repeat_after_first_crash(self, error: CaseError) -> None:
        """After a first crash, repeat the round unchanged. If that passes, the crash is reported.

        Only a crash that recurs may be due to a long round, a shared core or a side server.
        """
        if error.crashed:
            self._crashes.append(error)
            if len(self._crashes) == 1:
                raise _RoundVoid from None

    def _sample_more_gently(self, schedule: Schedule, error: CaseError) -> bool:
        """After a failure, give up long rounds and the shared core. Return whether it had either.

        A call may use up an iterator, or clash with the other side's over a file.
        """
        if not (schedule.lengthened or self.plans["head"].shares_core):
            return False
        self.allows_long_rounds = False
        self.note_timeout(error)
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
        self.imports.go_bare_if_needed()
        if cold := self._is_cold():
            self.imports.allowed = False
        with self.children(sides, f"round {self.rounds}", server, cold) as children:
            started, unchecked, constants = time.monotonic(), self.imports.unchecked, []
            for together in self._in_groups(children):
                self.set_up(together, shuffle=True)
                constants += ask_all(together, "constants") if unchecked else []
                for child in together:
                    child.send("warm", plan=self.plans[child.side])
                for child, readings in zip(together, gather(together), strict=True):
                    self._start_up[child.side] = readings
            self.set_up_seconds = time.monotonic() - started
            if unchecked and not self.imports.check(trace_calls(children, constants)):
                raise _RoundVoid("it ran other code after a fork")
            for child in children:
                child.ask("pin", cores=self.pilot_cores(0))
            yield children
            for child, report in zip(children, self.tear_down(children), strict=True):
                self._recorded[child.side] = report["recorded"]


def _times(answers: Answers) -> dict[Side, list[float]]:
    return {side: [sample[0]["value"] for sample in taken[:-1]] for side, taken in answers.items()}


def _may_be_crowded(error: CaseError) -> bool:
    """Return whether the other side's presence could explain a failure.

    Two sides may not fit in memory or on a port together, and a side that hangs stalls both.
    """
    outside_sampling = error.step in ("set_up", "warm", "tear_down") and not error.wrong_code
    return outside_sampling or error.status == "timeout" or error.out_of_memory
