"""Listing a suite's cases, in the interpreter under test."""

import dataclasses
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from benchgate.errors import InputError
from benchgate.execution.clients.listing import as_head_has_them, list_problems
from benchgate.execution.processes import CaseError
from benchgate.execution.supervisor import Supervisor
from benchgate.records.case import MAX_CASES, Case
from benchgate.records.result import Side
from benchgate.records.suite import Entry, Suite

_LEAST_SECONDS = 120
"""A suite's timeout is for its cases, and may be too short to import a file."""
_HOW_IT_RUNS = ("folders", "metrics", "profiler")


def expand_suite(supervisor: Supervisor, side: Side, suite: Suite) -> list[Case]:
    found: list[tuple[Entry, Case]] = []
    timeout = max(suite.timeout, _LEAST_SECONDS)
    for entry in suite.entries:
        expand = list_problems if entry.kind == "command" else _expand_entry
        found += [(entry, case) for case in expand(supervisor, side, suite, entry, timeout)]
        if len(found) > MAX_CASES:
            raise InputError(f"{entry.where}: the suite has more than {MAX_CASES:,} cases")
    cases = _tell_files_apart([case for _, case in found], suite.path.parent)
    unique: dict[str, Case] = {}
    for (entry, _), case in zip(found, cases, strict=True):
        first = unique.setdefault(case.id, case)
        if case.kind == "command" and any(first.spec.get(k) != case.spec[k] for k in _HOW_IT_RUNS):
            raise InputError(
                f"{entry.where}: an earlier entry has {case.token} with another build_dir, "
                "metrics or profiler; rename one, or put them in two suites"
            )
        if first.source != case.source:
            raise InputError(
                f"{entry.where}: two different benchmarks are both called {case.token}; rename one"
            )
    cases = list(unique.values())
    return as_head_has_them(supervisor, cases, timeout) if side == "base" else cases


def _expand_entry(
    supervisor: Supervisor, side: Side, suite: Suite, entry: Entry, timeout: float
) -> list[Case]:
    """Each entry has its own process, as its cases will: files may have like-named siblings."""
    log = supervisor.workspace.log("expand", side)
    try:
        with supervisor.children({side: log}, timeout) as (child,):
            listed = child.ask(
                "expand",
                code=supervisor.code(side),
                kind=entry.kind,
                options=entry.options,
                folder=str(suite.path.parent),
            )
    except CaseError as error:
        if error.status != "skipped":
            raise InputError(f"{entry.where}: {error.reason}") from None
        # A file that skips as a whole becomes one case, which skips again with its reason.
        path = suite.path.parent / entry.options["path"]
        return [Case(entry.kind, path.stem, path.stem, spec={"path": str(path)})]
    return [Case(**fields | {"requires": tuple(fields["requires"])}) for fields in listed]


def _tell_files_apart(cases: Sequence[Case], folder: Path) -> list[Case]:
    """Group by stem, so that ids survive a move; by path only where two files share a stem."""
    files = defaultdict(set)
    for case in cases:
        files[case.group].add(case.spec.get("path"))
    return [
        case
        if len(files[case.group]) == 1 or "path" not in case.spec
        else dataclasses.replace(
            case, id="", group=os.path.relpath(Path(case.spec["path"]).with_suffix(""), folder)
        )
        for case in cases
    ]
