"""``-k``, ``--id`` and ``--token``: which of a suite's cases run."""

import difflib
import re
from collections.abc import Callable, Sequence

from benchgate.errors import InputError, nearest
from benchgate.records.case import Case
from benchgate.records.suite import Selection
from benchgate.suite.tokens import cases_for_token

_SHOWN = 10
_SEARCHED = 2000


class NoMatchError(InputError):
    """A filter selects no case."""

    def for_a_form(self) -> str:
        """Return the message in the words of a deployment's form, where ``-k`` is ``filter``."""
        return re.sub("^-k", "the filter", str(self))


def select(cases: Sequence[Case], selection: Selection, among: str = "the suite has") -> list[Case]:
    """Return the cases that pass every filter, in order. Refuse a value that matches nothing."""
    if not cases:
        raise InputError("the suite has no cases; mark a function with @benchmark")
    filters: list[tuple[str, tuple[str, ...], Callable[[Sequence[Case], str], list[Case]]]] = [
        ("-k", selection.keywords, _cases_for_keyword),
        ("--id", selection.ids, _cases_for_id),
        ("--token", selection.tokens, cases_for_token),
    ]
    selected = list(cases)
    for flag, wanted, find in filters:
        matched: set[str] = set()
        for value in wanted:
            found = find(cases, value)
            if not found:
                names = {case.name for case in cases[:_SEARCHED]} if flag == "-k" else ()
                advice = f"{nearest(value[:200], names)} {among}:\n{_offer(cases, value)}".lstrip()
                raise NoMatchError(f'{flag} "{value}" matches no case; {advice}')
            matched.update(case.id for case in found)
        if wanted:
            selected = [case for case in selected if case.id in matched]
    if not selected:
        flags = " and ".join(flag for flag, wanted, _ in filters if wanted)
        raise NoMatchError(f"no case matches {flags} together; {among}:\n{_offer(cases, '')}")
    return selected


def _cases_for_keyword(cases: Sequence[Case], keyword: str) -> list[Case]:
    """Return the cases whose names hold the keyword, or if there are none, whose tokens do.

    A token also has the file's stem and the parameters' values.
    """
    text, with_params = keyword.casefold(), "=" in keyword or "(" in keyword
    named = [c for c in cases if text in (c.label if with_params else c.name).casefold()]
    return named or [case for case in cases if text in case.token.casefold()]


def _cases_for_id(cases: Sequence[Case], prefix: str) -> list[Case]:
    return [case for case in cases if case.id.lower().startswith(prefix.strip().lower())]


def _offer(cases: Sequence[Case], typed: str) -> str:
    """Return the end of a message, which lists the cases most like what was typed."""

    def likeness(case: Case) -> float:
        return difflib.SequenceMatcher(None, typed[:200], case.token[:200]).ratio()

    alike = sorted(cases[:_SEARCHED], key=likeness, reverse=True)[:_SHOWN]
    lines = [f"  {case.id}  {case.token}" for case in alike]
    if len(cases) > _SHOWN:
        lines.append(f"  and {len(cases) - _SHOWN:,} more, which `benchgate list` shows")
    return "\n".join(lines)
