"""``-k``, ``--id`` and ``--token``: which of a suite's cases run."""

import bisect
import difflib
import functools
from collections.abc import Callable, Sequence

from benchgate.errors import InputError
from benchgate.records.case import Case
from benchgate.records.suite import Selection
from benchgate.suite.tokens import TokenIndex

_SHOWN = 10
_SEARCHED = 2000


def select(cases: Sequence[Case], selection: Selection) -> list[Case]:
    """The cases that pass every filter, in order. A value that matches nothing is an error."""
    if not cases:
        raise InputError("the suite has no cases; mark a function with @benchmark")
    by_id = sorted(cases, key=_id) if selection.ids else []
    filters: list[tuple[str, tuple[str, ...], Callable[[str], Sequence[Case]]]] = [
        ("-k", selection.keywords, functools.partial(_cases_for_keyword, cases)),
        ("--id", selection.ids, functools.partial(_cases_for_id, by_id)),
        ("--token", selection.tokens, TokenIndex(cases).find),
    ]
    selected = list(cases)
    for flag, wanted, find in filters:
        matched: set[str] = set()
        for value in wanted:
            found = find(value)
            if not found:
                raise InputError(f'{flag} "{value}" matches no case; {_offer(cases, value)}')
            matched.update(case.id for case in found)
        if wanted:
            selected = [case for case in selected if case.id in matched]
    if not selected:
        flags = " and ".join(flag for flag, wanted, _ in filters if wanted)
        raise InputError(f"no case matches {flags} together; {_offer(cases, '')}")
    return selected


def _cases_for_keyword(cases: Sequence[Case], keyword: str) -> list[Case]:
    text, with_params = keyword.casefold(), "=" in keyword or "(" in keyword
    return [c for c in cases if text in (c.label if with_params else c.name).casefold()]


def _cases_for_id(by_id: Sequence[Case], prefix: str) -> Sequence[Case]:
    prefix = prefix.strip().lower()

    def start(case: Case) -> str:
        return _id(case)[: len(prefix)]

    return by_id[
        bisect.bisect_left(by_id, prefix, key=start) : bisect.bisect(by_id, prefix, key=start)
    ]


def _id(case: Case) -> str:
    return case.id.lower()


def _offer(cases: Sequence[Case], typed: str) -> str:
    def likeness(case: Case) -> float:
        return difflib.SequenceMatcher(None, typed[:200], case.token[:200]).ratio()

    nearest = sorted(cases[:_SEARCHED], key=likeness, reverse=True)[:_SHOWN]
    lines = [f"  {case.id}  {case.token}" for case in nearest]
    if len(cases) > _SHOWN:
        lines.append(f"  and {len(cases) - _SHOWN:,} more, which `benchgate list` shows")
    return "\n".join(["the suite has:", *lines])
