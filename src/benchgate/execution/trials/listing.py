"""Listing a suite's cases, entry by entry."""

import dataclasses
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchgate.errors import InputError
from benchgate.execution.processes.supervisor import Supervisor
from benchgate.records.case import Case
from benchgate.records.limits import MAX_CASES
from benchgate.records.result import Side
from benchgate.records.suite import Entry, Suite
from benchgate.suite.loading import too_many_cases

_LISTED_AT_ONCE = 2000


def list_suite(supervisor: Supervisor, side: Side, suite: Suite) -> list[Case]:
    """Return the cases of one side's suite, each once and in order."""
    found = list(_list_entries(supervisor, side, suite))
    cases = _tell_files_apart([case for _, case in found], suite.path.parent)
    unique: dict[str, Case] = {}
    for (entry, _), case in zip(found, cases, strict=True):
        if case.kind != entry.kind:
            raise InputError(f'{entry.where}: "{entry.kind}" listed a case of kind "{case.kind}"')
        if (first := unique.setdefault(case.id, case)) is not case:
            _check_repeat(entry, first, case)
    cases = list(unique.values())
    if side == "base":
        for kind in dict.fromkeys(entry.kind for entry in supervisor.suite.entries):
            cases = supervisor.runner(kind).match_to_head(cases)
    return cases


def _list_entries(supervisor: Supervisor, side: Side, suite: Suite) -> Iterator[tuple[Entry, Case]]:
    """Yield each entry's cases, or raise if together they pass the limit.

    A first pass only counts the large entries, so that a suite with too many is refused at once.
    """

    def expand(entry: Entry, most: int) -> list[Case] | int:
        return supervisor.runner(entry.kind).list_cases(side, suite, entry, most)

    def size(found: list[Case] | int) -> int:
        return found if isinstance(found, int) else len(found)

    first_pass, room = [], MAX_CASES
    for entry in suite.entries:
        found = expand(entry, room if entry is suite.entries[-1] else _LISTED_AT_ONCE)
        if (room := room - size(found)) < 0:
            raise too_many_cases(entry)
        first_pass.append((entry, found))
    for entry, counted in first_pass:
        found = expand(entry, room + counted) if isinstance(counted, int) else counted
        # Check again, as an entry may list more cases than it declared.
        if (room := room + size(counted) - size(found)) < 0 or isinstance(found, int):
            raise too_many_cases(entry)
        yield from ((entry, case) for case in found)


def _check_repeat(entry: Entry, first: Case, case: Case) -> None:
    """Refuse a case that is listed twice in two ways, since only the first would be run."""
    differing = [name for name, value in case.settings.items() if first.settings.get(name) != value]
    if (first.timed, first.counted) != (case.timed, case.counted):
        differing.append("metrics")
    if differing:
        raise InputError(
            f"{entry.where}: an earlier entry has {case.token} with another {differing[0]} "
            "setting; make them one entry, rename one, or put them in two suites"
        )
    if first.source != case.source:
        raise InputError(
            f"{entry.where}: two different benchmarks are both called {case.token}; rename one"
        )


def _tell_files_apart(cases: Sequence[Case], folder: Path) -> list[Case]:
    """Where two files share a stem, make their paths their cases' groups.

    All other cases keep the stem as their group, so that their ids survive moving the file.
    """
    files = defaultdict(set)
    for case in cases:
        if case.path:
            files[case.group].add(case.path)
    return [
        dataclasses.replace(
            case, id="", group=os.path.relpath(Path(case.path).with_suffix(""), folder)
        )
        if case.path and len(files[case.group]) > 1
        else case
        for case in cases
    ]
