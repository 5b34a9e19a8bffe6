"""Listing a ``command`` entry for each side, and holding what its trials share."""

import contextlib
import fnmatch
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchgate.environment.capture import capture_environment
from benchgate.errors import InputError
from benchgate.execution.checkouts.variables import benchmark_variables
from benchgate.execution.launcher import Launcher
from benchgate.execution.processes.child import CaseError
from benchgate.execution.processes.supervisor import Supervisor
from benchgate.execution.trials.runner import Runner
from benchgate.harness.side_code import with_import_paths
from benchgate.kinds.command import rrperf
from benchgate.kinds.command.exports.machine_specs import LOG_NAME, read_machine_specs
from benchgate.kinds.command.options import Site
from benchgate.kinds.command.running.places import own_path, own_variables
from benchgate.kinds.command.running.trial import CommandTrial
from benchgate.records.case import Case
from benchgate.records.environment import Environment
from benchgate.records.result import Side
from benchgate.records.suite import Entry, Suite


class CommandRunner(Runner):
    def __init__(self, supervisor: Supervisor) -> None:
        super().__init__(supervisor)
        self._launcher: Launcher | None = None
        self._variables = {
            uses_preset: {side: self._variables_of(side, uses_preset) for side in supervisor.sides}
            for uses_preset in (False, True)
        }
        """Each side's environment, without rrperf's preset and with it."""

    def list_cases(self, side: Side, suite: Suite, entry: Entry, most: int) -> list[Case] | int:
        """Return an entry's cases, or only their number if its grid is larger than ``most``.

        Head's problems get a command for every side, and base's own get only base's.
        """
        return entry.grid_size if entry.grid_size > most else self._problems(side, suite, entry)

    def match_to_head(self, base_cases: list[Case]) -> list[Case]:
        """Replace each of base's problems by the one of head's that backcasts to it.

        A new field changes the id of every problem, and each would be listed as removed and as new.
        """
        suite, todays = self.supervisor.suite, []
        for entry in suite.entries:
            if entry.kind == "command" and entry.options["path"]:
                with contextlib.suppress(InputError):  # Expanding head's suite reports it.
                    todays += self._problems("head", suite, entry)
        sources = {case.source for case in base_cases}
        invariants = {case.spec.get("invariant") for case in base_cases} - {None}
        kept = [
            case
            for case in todays
            if (identity := case.spec["commands"]["base"].get("identity"))
            if identity in sources or case.spec.get("invariant") in invariants or case.made_from
        ]
        replaced: set[str | None] = {case.id for case in kept}
        replaced |= {case.spec["commands"]["base"]["identity"] for case in kept}
        replaced |= {case.spec.get("invariant") for case in kept} - {None}
        # A problem with no rule to backcast it fails, and must not be listed as removed as well.
        failed_backcasts = {
            case.name for case in todays if case.spec["commands"]["base"].get("wrong_code")
        }
        return kept + [
            case
            for case in base_cases
            if case.kind != "command"
            or (
                case.name not in failed_backcasts
                and replaced.isdisjoint((case.id, case.source, case.spec.get("invariant")))
            )
        ]

    def open_trial(
        self, case: Case, environments: Mapping[Side, Environment], base_case: Case | None = None
    ) -> CommandTrial:
        if self._launcher is None:
            self._launcher = Launcher()
            specs = read_machine_specs(environments["head"])
            self.supervisor.workspace.log(LOG_NAME).write_text(specs, encoding="utf-8")
        variables = self._variables[case.spec["preset"]]
        return CommandTrial(
            self.supervisor, case, environments, base_case, self._launcher, variables
        )

    def close(self) -> None:
        if self._launcher:
            self._launcher.close()

    def _problems(self, side: Side, suite: Suite, entry: Entry) -> list[Case]:
        supervisor, options, preset = self.supervisor, entry.options, bool(entry.options["path"])
        sides = list(supervisor.sides) if side == "head" else [side]
        codes = {each: supervisor.code(each) for each in sides}
        folder = _build_folder(options, suite, codes[side].root)
        site = Site(
            side,
            {each: code.root for each, code in codes.items()},
            {each: own_path(code, folder) for each, code in codes.items()},
            str(supervisor.workspace.folder / "output"),
            self._generator(entry) if preset else "",
            supervisor.workspace.job.selection.tokens if side == "head" else (),
        )
        Path(site.output).mkdir(exist_ok=True)
        # Imports are not redirected to this side, since backcast needs the other checkout's.
        code = replace(codes[side], foreign=[], variables=self._variables[preset][side])
        try:
            listed = self._expand(side, suite, entry, code=code, options=options | {"site": site})
        except CaseError as error:
            stem, skip = Path(options["path"]).stem, {"status": "skipped", "reason": error.reason}
            listed = [Case(entry.kind, stem, stem, spec={"commands": dict.fromkeys(sides, skip)})]
        assert isinstance(listed, list)
        settings = {key: options[key] for key in ("metrics", "profiler")}
        return [
            replace(
                case,
                requires=tuple(map(str.lower, options["requires"])),
                timeout=options["timeout"],
                settings=settings | {"build_dir": site.folders},
                spec=case.spec | {"preset": preset},
            )
            for case in listed
        ]

    def _variables_of(self, side: Side, uses_preset: bool) -> dict[str, str]:
        suite, code = self.supervisor.suite_of(side), self.supervisor.code(side)
        variables = benchmark_variables(_with_preset(suite) if uses_preset else suite)
        variables = own_variables(code, variables)
        if code.foreign:
            variables = with_import_paths(code, variables)
        # Make `python` in a command mean the interpreter under test.
        beside = Path(self.supervisor.sides[side].python).parent
        return variables | {"PATH": f"{beside}:{variables.get('PATH', os.defpath)}"}

    def _generator(self, entry: Entry) -> str:
        """Return the name of the function that yields the problems for this machine."""
        choices = entry.options["suite"] or rrperf.DEFAULT_SUITE
        if isinstance(choices, str):
            return choices
        labels = capture_environment(self.supervisor.software("head"), None).labels
        for pattern, name in choices.items():
            if fnmatch.filter(labels, pattern):
                return str(name)
        raise InputError(
            f"{entry.where}: no pattern under suite matches this machine ({', '.join(labels)}); "
            'add one, or "*"'
        )


def _with_preset(suite: Suite) -> Suite:
    return replace(suite, pass_env=(*suite.pass_env, *rrperf.PASS_ENV), env=rrperf.ENV | suite.env)


def _build_folder(options: dict[str, Any], suite: Suite, root: str) -> str:
    folder = suite.path.parent / (options["build_dir"] or "")
    if options["path"] and not options["build_dir"]:
        if named := benchmark_variables(_with_preset(suite)).get(rrperf.BUILD_VARIABLE):
            folder = Path(named).absolute()
        elif Path(root, "build").is_dir():
            folder = Path(root, "build")
    return os.path.normpath(folder)
