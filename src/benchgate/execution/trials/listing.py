"""Listing a suite's cases, in the interpreter under test."""

import dataclasses
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchgate.errors import InputError
from benchgate.execution.processes.child import CaseError
from benchgate.execution.processes.supervisor import Supervisor
from benchgate.kinds.command.running.runner import as_head_has_them, list_problems
from benchgate.records.case import Case
from benchgate.records.limits import MAX_CASES
from benchgate.records.result import Side
from benchgate.records.suite import Entry, Suite
from benchgate.suite.loading import too_many_cases

_LEAST_SECONDS = 120
"""A suite's timeout is for its cases, and may be too short to import a file."""
_HOW_IT_RUNS = ("folders", "metrics", "profiler", "timed", "counted", "iterations")
_LISTED_AT_ONCE = 2000
"""A file with more cases is only counted at first, so that too many are refused quickly."""


def expand_suite(supervisor: Supervisor, side: Side, suite: Suite) -> list[Case]:
    timeout = max(suite.timeout, _LEAST_SECONDS)
    found = list(_list_entries(supervisor, side, suite, timeout))
    cases = _tell_files_apart([case for _, case in found], suite.path.parent)
    unique: dict[str, Case] = {}
    for (entry, _), case in zip(found, cases, strict=True):
        if (first := unique.setdefault(case.id, case)) is not case:
            _check_repeat(entry, first, case)
    cases = list(unique.values())
    return as_head_has_them(supervisor, cases, timeout) if side == "base" else cases


def _list_entries(
    supervisor: Supervisor, side: Side, suite: Suite, timeout: float
) -> Iterator[tuple[Entry, Case]]:
    def expand(entry: Entry, most: int) -> list[Case] | int:
        if entry.kind != "command":
            return _expand_entry(supervisor, side, suite, entry, timeout, most)
        if entry.grid_size > most:
            return entry.grid_size
        return list_problems(supervisor, side, suite, entry, timeout)

    def size(found: list[Case] | int) -> int:
        return found if isinstance(found, int) else len(found)

    surveyed, room = [], MAX_CASES
    for entry in suite.entries:
        found = expand(entry, room if entry is suite.entries[-1] else _LISTED_AT_ONCE)
        if (room := room - size(found)) < 0:
            raise too_many_cases(entry)
        surveyed.append((entry, found))
    for entry, counted in surveyed:
        found = expand(entry, room + counted) if isinstance(counted, int) else counted
        # A program may list several benchmarks at each point of its grid.
        if (room := room + size(counted) - size(found)) < 0 or isinstance(found, int):
            raise too_many_cases(entry)
        yield from ((entry, case) for case in found)


def _check_repeat(entry: Entry, first: Case, case: Case) -> None:
    """A case that is listed twice runs once, which must not drop what the second asked for."""
    if any(first.spec.get(key) != case.spec.get(key) for key in _HOW_IT_RUNS):
        raise InputError(
            f"{entry.where}: an earlier entry has {case.token} with another build_dir, metrics, "
            "iterations or profiler; make them one entry, rename one, or put them in two suites"
        )
    if first.source != case.source:
        raise InputError(
            f"{entry.where}: two different benchmarks are both called {case.token}; rename one"
        )


def _expand_entry(
    supervisor: Supervisor, side: Side, suite: Suite, entry: Entry, timeout: float, most: int
) -> list[Case] | int:
    """Give the cases, or only their number if the file declares more than ``most``.

    Each entry has its own process, as its cases will: files may have like-named siblings.
    """
    log = supervisor.workspace.log("expand", side)
    try:
        with supervisor.children({side: log}, timeout) as (child,):
            listed = child.ask(
                "expand",
                code=supervisor.code(side),
                kind=entry.kind,
                options=entry.options,
                folder=str(suite.path.parent),
                most=most,
            )
    except CaseError as error:
        if error.status != "skipped":
            raise InputError(f"{entry.where}: {error.reason}") from None
        # A file that skips as a whole becomes one case, which skips again with its reason.
        path = suite.path.parent / entry.options["path"]
        return [Case(entry.kind, path.stem, path.stem, spec={"path": str(path)})]
    if isinstance(listed, int):
        return listed
    return [Case(**fields | {"requires": tuple(fields["requires"])}) for fields in listed]


def _tell_files_apart(cases: Sequence[Case], folder: Path) -> list[Case]:
    """Group by stem, so that ids survive a move; by path only where two files share a stem."""
    files = defaultdict(set)
    for case in cases:
        if "path" in case.spec:
            files[case.group].add(case.spec["path"])
    renamed = {
        (group, path): os.path.relpath(Path(path).with_suffix(""), folder)
        for group, paths in files.items()
        for path in paths
        if len(paths) > 1
    }
    return [
        dataclasses.replace(case, id="", group=group)
        if (group := renamed.get((case.group, case.spec.get("path"))))
        else case
        for case in cases
    ]
