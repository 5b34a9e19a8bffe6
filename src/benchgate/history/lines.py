"""Which line of development each run belongs to, and the order of a line's commits."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from benchgate.environment.revision import ancestry
from benchgate.history.ledger import Ledger
from benchgate.history.records import DETACHED, Line, Origin

Positions = dict[str, int]
"""The place of each commit in its line; outside git, of each run."""


def assign_lines(origins: Sequence[Origin], checkout: Path) -> list[Line | None]:
    """None for uncommitted edits, which say nothing of the commit under them."""
    lines = [
        None if o.dirty else Line(o.suite, o.repository, o.commit and (o.branch or DETACHED))
        for o in origins
    ]
    commits: dict[Line, set[str]] = defaultdict(set)
    for origin, line in zip(origins, lines, strict=True):
        if line and origin.commit:
            commits[line].add(origin.commit)
    # CI and backfills check commits out by hash. Such a run joins the longest branch that is
    # known to have its commit.
    joined: dict[tuple[Line | None, str | None], Line] = {}
    for line in sorted(commits, key=lambda line: len(commits[line])):
        detached = replace(line, branch=DETACHED)
        if line != detached and detached in commits:
            held = commits[line].union(ancestry(checkout, commits[line]))
            joined |= {(detached, commit): line for commit in held & commits[detached]}
    return [joined.get((line, o.commit), line) for o, line in zip(origins, lines, strict=True)]


def order_commits(
    origins: Sequence[Origin],
    lines: Sequence[Line | None],
    ledgers: Mapping[Line, Ledger],
    checkout: Path,
) -> dict[Line, Positions]:
    """By date, then by first run. Dates can tie or go backwards, so ancestry overrules them."""
    dates: dict[Line, dict[str, float]] = defaultdict(dict)
    for origin, line in zip(origins, lines, strict=True):
        if line:
            date = origin.committed_at or origin.started_at
            dates[line].setdefault(origin.commit or origin.run_id, date.timestamp())
    positions = {}
    for line, dated in dates.items():
        nights = ledgers[line].nights if line in ledgers else ()
        dated |= {night.commit: night.committed_at for night in nights}
        order = sorted(dated, key=dated.__getitem__)
        order = _overruled(order, [night.commit for night in nights])
        order = _overruled(order, ancestry(checkout, order))
        positions[line] = {commit: place for place, commit in enumerate(order)}
    return positions


def _overruled(order: list[str], better: Sequence[str]) -> list[str]:
    """The commits that ``better`` knows trade places, to stand in its order."""
    known = set(order).intersection(better)
    replacements = (commit for commit in dict.fromkeys(better) if commit in known)
    return [next(replacements) if commit in known else commit for commit in order]
