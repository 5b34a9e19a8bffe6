"""The supervisor's part in expanding a ``command`` entry: where it runs, and on which sides."""

import contextlib
import dataclasses
import fnmatch
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchgate.environment import capture_environment
from benchgate.errors import InputError
from benchgate.execution.checkouts.variables import benchmark_variables
from benchgate.execution.processes.child import CaseError
from benchgate.execution.processes.supervisor import Supervisor
from benchgate.kinds.command import rrperf
from benchgate.kinds.command.running.places import own_path, own_variables
from benchgate.kinds.command.site import Site
from benchgate.records.case import Case
from benchgate.records.result import Side
from benchgate.records.suite import Entry, Suite


def list_problems(
    supervisor: Supervisor, side: Side, suite: Suite, entry: Entry, timeout: float
) -> list[Case]:
    """Head's problems get a command for every side; base's own get only base's."""
    options = entry.options
    sides = list(supervisor.sides) if side == "head" else [side]
    codes = {each: supervisor.code(each) for each in sides}
    folder = _build_folder(options, suite, codes[side].root)
    site = Site(
        side,
        {each: code.root for each, code in codes.items()},
        {each: own_path(code, folder) for each, code in codes.items()},
        str(supervisor.workspace.folder / "output"),
        _generator(supervisor, entry) if options["path"] else "",
        supervisor.workspace.job.selection.tokens if side == "head" else (),
    )
    Path(site.output).mkdir(exist_ok=True)
    variables = client_variables(supervisor, side, bool(options["path"]))
    # With no foreign copies to be redirected from, as backcast imports the other checkout's.
    code = dataclasses.replace(codes[side], foreign=[], variables=variables)
    log = supervisor.workspace.log("expand", side)
    try:
        with supervisor.children({side: log}, timeout) as (child,):
            listed = child.ask(
                "expand",
                code=code,
                kind=entry.kind,
                options=options | {"site": site},
                folder=str(suite.path.parent),
            )
    except CaseError as error:
        if error.status != "skipped":
            raise InputError(f"{entry.where}: {error.reason}") from None
        stem, skip = Path(options["path"]).stem, {"status": "skipped", "reason": error.reason}
        spec = {"commands": dict.fromkeys(sides, skip)}
        listed = [{"kind": entry.kind, "group": stem, "name": stem, "spec": spec}]
    shared = {key: options[key] for key in ("metrics", "profiler")} | {
        "folders": site.folders,
        "preset": bool(options["path"]),
        "rounds": _rounds(supervisor),
    }
    own = {"requires": tuple(map(str.lower, options["requires"])), "timeout": options["timeout"]}
    return [Case(**fields | own | {"spec": fields["spec"] | shared}) for fields in listed]


def as_head_has_them(supervisor: Supervisor, cases: Sequence[Case], timeout: float) -> list[Case]:
    """Give base's problems the ids of head's that backcast to them.

    A new field changes the id of every problem, and each would be listed as removed and as new.
    """
    suite, todays = supervisor.suite, []
    for entry in suite.entries:
        if entry.kind == "command" and entry.options["path"]:
            with contextlib.suppress(InputError):  # Expanding head's suite reports it.
                todays += list_problems(supervisor, "head", suite, entry, timeout)
    sources = {case.source for case in cases}
    invariants = {case.spec.get("invariant") for case in cases} - {None}
    kept = [
        case
        for case in todays
        if (identity := case.spec["commands"]["base"].get("identity"))
        if identity in sources or case.spec.get("invariant") in invariants or "tokens" in case.spec
    ]
    # What cannot be backcast for want of a rule is a failure, and must not pass for a removal too.
    stuck = {case.name for case in todays if case.spec["commands"]["base"].get("wrong_code")}
    replaced = {
        key
        for case in kept
        for key in (case.id, case.spec["commands"]["base"]["identity"], case.spec.get("invariant"))
        if key
    }
    return kept + [
        case
        for case in cases
        if case.kind != "command"
        or (
            case.name not in stuck
            and replaced.isdisjoint((case.id, case.source, case.spec.get("invariant")))
        )
    ]


def client_variables(supervisor: Supervisor, side: Side, preset: bool) -> dict[str, str]:
    suite = supervisor.suite
    variables = benchmark_variables(_with_preset(suite) if preset else suite)
    variables = own_variables(code := supervisor.code(side), variables)
    if code.foreign:
        # A client written in Python would otherwise import an installed copy of the project.
        paths = [*code.import_paths, variables.get("PYTHONPATH")]
        variables["PYTHONPATH"] = ":".join(filter(None, paths))
    # So that `python` in a command is the interpreter under test.
    beside = Path(supervisor.sides[side].python).parent
    path = f"{beside}:{variables.get('PATH', os.defpath)}"
    return variables | {"PATH": path}


def _with_preset(suite: Suite) -> Suite:
    return dataclasses.replace(
        suite, pass_env=(*suite.pass_env, *rrperf.PASS_ENV), env=rrperf.ENV | suite.env
    )


def _build_folder(options: dict[str, Any], suite: Suite, root: str) -> str:
    folder = suite.path.parent / (options["build_dir"] or "")
    if options["path"] and not options["build_dir"]:
        if named := benchmark_variables(_with_preset(suite)).get(rrperf.BUILD_VARIABLE):
            folder = Path(named).absolute()
        elif Path(root, "build").is_dir():
            folder = Path(root, "build")
    return os.path.normpath(folder)


def _generator(supervisor: Supervisor, entry: Entry) -> str:
    choices = entry.options["suite"] or rrperf.DEFAULT_SUITE
    if isinstance(choices, str):
        return choices
    labels = capture_environment(supervisor.software("head"), None).labels
    for pattern, name in choices.items():
        if fnmatch.filter(labels, pattern):
            return str(name)
    raise InputError(
        f"{entry.where}: no pattern under suite matches this machine ({', '.join(labels)}); "
        'add one, or "*"'
    )


def _rounds(supervisor: Supervisor) -> int:
    """Return 1 unless rounds were asked for, since a client repeats its own kernel."""
    suite = supervisor.suite
    return suite.rounds if supervisor.workspace.job.rounds or suite.has_rounds_key else 1
