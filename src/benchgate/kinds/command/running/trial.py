"""Timing a problem: each round runs its client on each side."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from benchgate.execution.launcher import Launcher
from benchgate.execution.processes.child import CaseError
from benchgate.execution.trials.schedule import Schedule
from benchgate.execution.trials.timed_trial import TimedTrial
from benchgate.harness.workload import Plan, Reading
from benchgate.kinds.command.documents import ResultError
from benchgate.kinds.command.mapping import Mapped
from benchgate.kinds.command.running import places
from benchgate.kinds.command.running.client import Client, ClientRun
from benchgate.records.case import Case
from benchgate.records.metric import TIME, Metric
from benchgate.records.reasons import Reason
from benchgate.records.result import Result, Sample, Side

T = TypeVar("T")

_ROUND_SECONDS = 0.2
_MOST_TURNS = 8
_LONG_TURN_SECONDS = 2.0


@dataclass(eq=False)
class CommandTrial(TimedTrial):
    launcher: Launcher
    variables: Mapping[Side, Mapping[str, str]]

    def __post_init__(self) -> None:
        super().__post_init__()
        settings = self.case.settings
        self._profiler = settings["profiler"]
        self._mapping = {name: Mapped(**each) for name, each in settings["metrics"].items()}
        self._clients: dict[Side, Client] = {}
        self._runs: dict[Side, list[ClientRun]] = defaultdict(list)

    def gates(self, metric: Metric) -> bool:
        name = metric.name.partition("[")[0]
        counters = self._profiler["metrics"] if isinstance(self._profiler, dict) else {}
        asked = [name for name, mapped in self._mapping.items() if mapped.gate]
        asked += [name for name, fields in counters.items() if fields["gate"]]
        if not asked and TIME not in self.methods["head"]:
            asked = list(self._mapping)[:1]  # Gate the first metric, or nothing could fail.
        return name in asked or super().gates(replace(metric, name=name))

    def pilot(self) -> None:
        """Find each side's client. A comparison also runs each once, to fill the page cache."""
        for side in self.sides:
            self._try(side, self._prepare)
        if not self.supervisor.compares:
            return
        self._check_sides_differ()
        for side in self.sides:
            self._try(side, self._first_run)
        if self.fall_back():
            self._try("base", self._prepare)
            if "base" in self.sides:
                self._try("base", self._first_run)

    def run_round(self, schedule: Schedule, server: int = 0) -> None:
        """Take a round: one run for a lone side, else ABBA turns, or one run each if slow."""
        order = sides = self.sides[:: -1 if self.rounds % 2 else 1]
        if len(sides) > 1:
            turn_seconds = 2 * sum(self.plans[side].seconds for side in sides)
            turns = min(_MOST_TURNS, max(1, round(_ROUND_SECONDS / turn_seconds)))
            if turn_seconds < _LONG_TURN_SECONDS:
                order = (sides + sides[::-1]) * turns
        taken: dict[Side, list[Reading]] = {side: [] for side in sides}
        with self._gpus_locked():
            for side, step in (
                *((side, self._run) for side in order),
                *((side, self._profile) for side in sides if self._profiler),
            ):
                taken[side] += self._try(side, step) or ()
                if side in self.errors:
                    return
        for side, readings in taken.items():
            self._try(side, self._record, readings)
        self.rounds += 1

    def result(self, side: Side) -> Result:
        details: dict[str, Any] = {}
        if client := self._clients.get(side):
            details = {"command": shlex.join(client.argv), "file": client.output.stem}
        if invariant := self.case.spec.get("invariant"):
            details["invariant"] = invariant
        if side not in self.errors and self._runs[side]:
            # Keep the median run's results, so that an export shows the time that is reported.
            runs = sorted(self._runs[side], key=lambda run: run.readings[0].value)
            details["results"] = runs[(len(runs) - 1) // 2].documents
        return replace(super().result(side), details=details)

    def _rounds_alone(self) -> int:
        """Return 1 unless rounds were asked for, since a client repeats its own kernel."""
        suite = self.supervisor.suite
        return suite.rounds if self.supervisor.workspace.job.rounds or suite.has_rounds_key else 1

    def _fallback_warning(self, own: Case, error: CaseError) -> str | None:
        """Let base run its own ``argv``, as its client may lack an option that head's passes."""
        if self.case.spec["preset"] or own.source == self.case.source:
            return None
        return f"base ran its own command, as with head's {error.reason}"

    def uses_gpu(self) -> bool:
        return True  # We cannot know what a client uses, so lock any GPU that the machine has.

    def _try(self, side: Side, step: Callable[..., T], *arguments: Any) -> T | None:
        """Return what a step gives for a side, or record its error and return None."""
        try:
            return step(side, *arguments)
        except ResultError as error:
            self.errors[side] = CaseError(side, error.status, error.reason)
            return None

    def _prepare(self, side: Side) -> None:
        case, code = self.cases[side], self.supervisor.code(side)
        command = case.spec["commands"][side]
        if "wrong_code" in command:
            raise ResultError(Reason.WRONG_CODE(what=command["reason"]))
        if "argv" not in command:
            raise ResultError(command["reason"], command["status"])
        if any("\0" in word for word in command["argv"]):
            raise ResultError("its command holds a NUL character, which no argument can")
        self._clients[side] = client = Client(
            self.launcher,
            places.own_command(code, command["argv"]),
            case.settings["build_dir"][side],
            self.variables[side],
            Path(case.spec["output"]),
            self.log(side),
            case.timeout or self.supervisor.suite.timeout,
        )
        client.open_log(command.get("token", case.token))
        if lost := command.get("lost"):
            self.warnings.append(f"{side} ran an older problem, which has no {', '.join(lost)}")
        if not self.supervisor.compares:
            self.plans[side] = Plan(1.0, once=True)
        if not code.foreign:
            return
        if program := places.foreign_program(code, client.argv, client.folder, client.variables):
            what = (
                f"it runs {program}, which is not this side's own; have the suite's build make "
                "it, and name it by a relative path"
            )
            raise ResultError(Reason.WRONG_CODE(what=what))
        self.files[side] = places.own_files(code, client.argv, client.folder)

    def _program(self, side: Side) -> str | None:
        client = self._clients[side]
        return places.find_program(client.argv[0], client.folder, client.variables)

    def _check_sides_differ(self) -> None:
        """Fail or warn if both sides run one program, which could only ever be "unchanged"."""
        if len({self.supervisor.code(side).root for side in self.sides}) < 2:
            return  # Sides with the same files share a checkout, and the run warns of that.
        base, head = (self._clients[side] for side in self.sides)
        if self._program("base") != self._program("head"):
            if module := self.case.spec["commands"]["base"].get("module"):
                self.files["base"].append(module)
        elif self._program("head") and not self.files["head"]:
            same = f"both sides run {self._program('head')}, which is in neither checkout"
            if base.folder == head.folder:
                what = f"{same}; have the suite's build make it, and set build_dir to its folder"
                self.errors["base"] = CaseError("base", "failed", Reason.WRONG_CODE(what=what))
            else:
                self.warnings.append(same)

    def _first_run(self, side: Side) -> None:
        with self._gpus_locked():
            self.plans[side] = Plan(self._clients[side].run(self._mapping).seconds, once=True)

    def _run(self, side: Side) -> list[Reading]:
        self._runs[side].append(run := self._clients[side].run(self._mapping))
        return run.readings

    def _profile(self, side: Side) -> list[Reading]:
        return self._clients[side].profile(self._profiler)

    def _record(self, side: Side, readings: list[Reading]) -> None:
        """Keep a round's readings. A metric that comes and goes is dropped, or fails if gated."""
        methods, now = self.methods[side], {r.metric: r.method for r in readings}
        if not self.rounds:
            methods.update(now)
        for metric in [metric for metric in methods if now.get(metric) != methods[metric]]:
            if self.gates(metric):
                raise ResultError(f"the client did not report {metric.name} alike in every run")
            del methods[metric], self.samples[side][metric]
        names = {metric.name.partition("[")[0] for metric in methods}
        for name in self._mapping.keys() - names:
            raise ResultError(f'"{name}" is gated, but is not among its metrics: {sorted(names)}')
        for reading in readings:
            if reading.metric in methods:
                self.samples[side][reading.metric].append(Sample(self.rounds, reading.value))
