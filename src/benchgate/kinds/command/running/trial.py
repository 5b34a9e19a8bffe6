"""A problem's rounds: runs of its client, on one side or on two."""

import functools
import shlex
import weakref
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from benchgate.execution.processes.child import CaseError
from benchgate.execution.processes.supervisor import Supervisor
from benchgate.execution.trials.schedule import Schedule
from benchgate.execution.trials.trial import Trial
from benchgate.harness.workload import Plan, Reading
from benchgate.kinds.command.documents import ResultError
from benchgate.kinds.command.exports.machine_specs import LOG_NAME, read_machine_specs
from benchgate.kinds.command.mapping import Mapped
from benchgate.kinds.command.running import places
from benchgate.kinds.command.running.client import Client, ClientRun
from benchgate.kinds.command.running.launcher import Launcher
from benchgate.kinds.command.running.runner import client_variables
from benchgate.records.case import Case
from benchgate.records.environment import Environment
from benchgate.records.metric import TIME, Metric
from benchgate.records.result import Result, Sample, Side

T = TypeVar("T")

_ROUND_SECONDS = 0.2
_MOST_TURNS = 8


class _Shared:
    """What would cost too much to make for every problem of a run."""

    def __init__(self, supervisor: Supervisor, environment: Environment) -> None:
        self.launcher = Launcher()
        self.variables = {
            (side, preset): client_variables(supervisor, side, preset)
            for side in supervisor.sides
            for preset in (False, True)
        }
        specs = read_machine_specs(environment)
        supervisor.workspace.log(LOG_NAME).write_text(specs, encoding="utf-8")


_SHARED: "weakref.WeakKeyDictionary[Supervisor, _Shared]" = weakref.WeakKeyDictionary()


class ClientTrial(Trial):
    profilable = False

    def __init__(
        self, supervisor: Supervisor, case: Case, environments: Mapping[Side, Environment]
    ) -> None:
        super().__init__(supervisor, case, environments)
        self.rounds_alone = case.spec["rounds"]
        self._mapping = {name: Mapped(**fields) for name, fields in case.spec["metrics"].items()}
        self._clients: dict[Side, Client] = {}
        self._runs: dict[Side, list[ClientRun]] = defaultdict(list)
        if supervisor not in _SHARED:
            _SHARED[supervisor] = _Shared(supervisor, environments["head"])
        self._shared = _SHARED[supervisor]

    def gates(self, metric: Metric) -> bool:
        name = metric.name.partition("[")[0]
        profiler = self.case.spec["profiler"]
        counters = profiler["metrics"] if isinstance(profiler, dict) else {}
        asked = [name for name, mapped in self._mapping.items() if mapped.gate]
        asked += [name for name, fields in counters.items() if fields["gate"]]
        if not asked and TIME not in self.methods["head"]:
            asked = list(self._mapping)[:1]  # Or nothing could fail the gate.
        return name in asked or super().gates(replace(metric, name=name))

    def pilot(self, base_case: Case | None = None) -> None:
        """Only a comparison has a first run that does not count, to load both sides' files."""
        self._skip_what_lacks_labels()
        for side in self.sides:
            self._try(side, self._prepare, self.case)
        if len(self._environments) == 1:
            return
        self._check_sides_differ()
        for side in self.sides:
            self._try(side, self._first_run)
        if base_case and not self.case.spec["preset"] and base_case.source != self.case.source:
            self._fall_back_to(base_case)

    def run_round(self, schedule: Schedule, parent: int = 0) -> None:
        """Alone, a round is one run. Two sides take whole ABBA turns, more if they are quick."""
        order = sides = self.sides[:: -1 if self.rounds % 2 else 1]
        if len(sides) == 2:
            turn_seconds = 2 * sum(self.plans[side].seconds for side in sides)
            turns = min(_MOST_TURNS, max(1, round(_ROUND_SECONDS / turn_seconds)))
            order = (sides + sides[::-1]) * turns
        taken: list[tuple[Side, list[Reading] | None]] = []
        with self._gpus_locked():
            for side, step in (
                *((side, self._run) for side in order),
                *((side, self._profile) for side in sides if self.case.spec["profiler"]),
            ):
                taken.append((side, self._try(side, step)))
                if side in self.errors:
                    return
        for side in sides:
            self._try(side, self._record, [r for s, run in taken if s == side for r in run or ()])
        self.rounds += 1

    def result(self, side: Side) -> Result:
        details: dict[str, Any] = {}
        if client := self._clients.get(side):
            details = {"command": shlex.join(client.argv), "file": client.output.stem}
        if invariant := self.case.spec.get("invariant"):
            details["invariant"] = invariant
        if side not in self.errors and self._runs[side]:
            # The results of the median run, so that an export shows the time that is reported.
            runs = sorted(self._runs[side], key=lambda run: run.readings[0].value)
            details["results"] = runs[(len(runs) - 1) // 2].documents
        return replace(super().result(side), details=details)

    def _try(self, side: Side, step: Callable[..., T], *arguments: Any) -> T | None:
        try:
            return step(side, *arguments)
        except ResultError as error:
            self.errors[side] = CaseError(
                side, error.status, str(error), out_of_memory=error.out_of_memory
            )
        except CaseError as error:
            self.errors[side] = error
        return None

    def _prepare(self, side: Side, case: Case) -> None:
        command, code = case.spec["commands"][side], self._supervisor.code(side)
        if "argv" not in command:
            raise CaseError(side, command["status"], command["reason"], "wrong_code" in command)
        if any("\0" in word for word in command["argv"]):
            raise ResultError("its command holds a NUL character, which no argument can")
        self._clients[side] = client = Client(
            self._shared.launcher,
            places.own_command(code, command["argv"]),
            case.spec["folders"][side],
            self._shared.variables[side, case.spec["preset"]],
            Path(case.spec["output"]),
            self._supervisor.workspace.log(case.id, side),
            case.timeout or self._supervisor.suite.timeout,
        )
        client.open_log(command.get("token", case.token))
        if lost := command.get("lost"):
            self.warnings.append(f"{side} ran an older problem, which has no {', '.join(lost)}")
        if len(self._environments) == 1:
            self.plans[side] = Plan(1.0, once=True)
        if not code.foreign:
            return
        if program := places.foreign_program(code, client.argv, client.folder, client.variables):
            reason = (
                f"it runs {program}, which is not this side's own; have the suite's build make "
                "it, and name it by a relative path"
            )
            raise CaseError(side, "failed", reason, wrong_code=True)
        self.files[side] = places.own_files(code, client.argv, client.folder)

    def _program(self, side: Side) -> str | None:
        client = self._clients[side]
        return places.find_program(client.argv[0], client.folder, client.variables)

    def _check_sides_differ(self) -> None:
        """The same program on both sides would give a confident, and empty, "unchanged"."""
        if len(self.sides) < 2 or len({self._supervisor.code(s).root for s in self.sides}) < 2:
            return  # Sides with the same files share a checkout, and the run warns of that.
        base, head = (self._clients[side] for side in self.sides)
        if self._program("base") != self._program("head"):
            if module := self.case.spec["commands"]["base"].get("module"):
                self.files["base"].append(module)
        elif self._program("head") and not self.files["head"]:
            doubt = f"both sides run {self._program('head')}, which is in neither checkout"
            if base.folder == head.folder:
                reason = f"{doubt}; have the suite's build make it, and set build_dir to its folder"
                self.errors["base"] = CaseError("base", "failed", reason, wrong_code=True)
            else:
                self.warnings.append(doubt)

    def _first_run(self, side: Side) -> None:
        with self._gpus_locked():
            self.plans[side] = Plan(self._clients[side].run(self._mapping).seconds, once=True)

    def _fall_back_to(self, base_case: Case) -> None:
        """Base's client may lack an option that head's argv passes."""
        error = self.errors.get("base")
        if not error or not error.may_be_incompatible or "head" in self.errors:
            return
        del self.errors["base"]
        for step in (functools.partial(self._prepare, case=base_case), self._first_run):
            if "base" not in self.errors:
                self._try("base", step)
        if "base" not in self.errors:
            self.warnings.append(f"base ran its own command, as with head's {error.reason}")

    def _run(self, side: Side) -> list[Reading]:
        self._runs[side].append(run := self._clients[side].run(self._mapping))
        return run.readings

    def _profile(self, side: Side) -> list[Reading]:
        return self._clients[side].profile(self.case.spec["profiler"])

    def _record(self, side: Side, readings: list[Reading]) -> None:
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

    def _uses_gpu(self) -> bool:
        return True  # There is no telling, so any GPU that the machine has is locked.
