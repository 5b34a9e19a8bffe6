"""Which accepted regressions a comparison honours, and what becomes of its verdicts."""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from benchgate.analysis.acceptance import covers, is_for
from benchgate.environment.git import Git, GitError
from benchgate.errors import InputError, unknown
from benchgate.execution.checkouts.sides import SideSetup
from benchgate.records.acceptance import ACCEPTED_FILE, Acceptance
from benchgate.records.case import Case
from benchgate.records.comparison import Comparison
from benchgate.records.result import Side
from benchgate.records.run import Shard
from benchgate.reports import units
from benchgate.reports.summary import grouped
from benchgate.suite.accepted_file import parse_entries, read_entries

_MOST_WARNINGS = 10


@dataclass(frozen=True)
class Acceptances:
    """The entries that head adds to base's file. Older ones were merged with their own change."""

    added: tuple[Acceptance, ...] = ()
    covering: dict[str, dict[str, list[Acceptance]]] = field(default_factory=dict)
    """By case id and metric, the entries for regressions between base and head, newest first."""
    warnings: tuple[str, ...] = ()

    def limits(self, case_id: str) -> dict[str, float]:
        """Return the worst ratio that is accepted, for each of the case's metrics that has one."""
        found = {name: _total(own).limit for name, own in self.covering.get(case_id, {}).items()}
        return {name: limit for name, limit in found.items() if limit}

    def applied_to(self, shard: Shard) -> Shard:
        """Mark the regressions that are covered, and record the entries that found none."""
        comparisons, used = [], set()
        for c in shard.comparisons:
            if c.fails_gate and (own := self.covering.get(c.case.id, {}).get(c.metric.name)):
                c = _judged(c, _total(own))
                used.update(own)
            comparisons.append(c)
        mistyped = []
        for case_id, compared in grouped(comparisons, lambda c: c.case.id).items():
            known, first = [c.metric.name for c in compared], compared[0]
            mistyped += [
                f"An entry for {first.case.label} accepts nothing: {unknown('metric', name, known)}"
                for name in self.covering.get(case_id, ())
                if name not in known and first.rounds
            ]
        return replace(
            shard,
            comparisons=tuple(comparisons),
            warnings=(*shard.warnings, *self.warnings, *mistyped),
            unused_acceptances=tuple(entry for entry in self.added if entry not in used),
        )


def find_acceptances(
    sides: Mapping[Side, SideSetup], cases: Sequence[Case], target: str
) -> Acceptances:
    """Return the entries that head adds, and which of them cover each of the cases."""
    base, head = sides.get("base"), sides["head"]
    if not (base and base.revision and base.repository):
        return Acceptances()
    entries = read_entries(Path(head.code.root))
    try:
        added, edited = _split(read_entries(Path(base.code.root)), entries)
    except InputError as error:
        return Acceptances(warnings=(f"No regression is accepted, as base's file is bad: {error}",))
    names = {name for case in cases for name in (case.id, case.token)}
    warnings = [
        *(f"Head edits a merged entry for {e.case}, which accepts nothing new." for e in edited),
        *(f"Head accepts {e.case}, which is no case here." for e in added if e.key[0] not in names),
    ]
    git, by_case = Git(base.repository), defaultdict(list)
    # Leave out an entry for a commit that base already has: it was accepted after it was merged.
    in_base = {c for c in {e.head for e in added} if c and git.is_ancestor(c, base.revision.commit)}
    for entry in added:
        if entry.head not in in_base:
            by_case[entry.id or entry.case].append(entry)
    covering: dict[str, dict[str, list[Acceptance]]] = defaultdict(dict)
    for case in cases if by_case else ():
        own = sorted([*by_case[case.id], *by_case[case.token]], key=added.index)
        for metric in {entry.metric for entry in own}:
            if fitting := [e for e in own if is_for(e, case.id, case.token, metric, target)]:
                covering[case.id][metric] = _stacked(fitting, git)
    return Acceptances(tuple(added), dict(covering), tuple(warnings[:_MOST_WARNINGS]))


def _split(
    base: Sequence[Acceptance], head: Sequence[Acceptance]
) -> tuple[list[Acceptance], list[Acceptance]]:
    """Return the entries that head adds, and those that are edits of base's."""
    gone = Counter(base) - Counter(head)
    added: list[Acceptance] = []
    edited: list[Acceptance] = []
    for entry in (Counter(head) - Counter(base)).elements():
        like = (
            e for e in +gone if e.key == entry.key or (e.run, e.reason) == (entry.run, entry.reason)
        )
        if before := next(like, None):
            gone[before] -= 1
        (edited if before else added).append(entry)
    return added, edited


def _stacked(entries: Sequence[Acceptance], git: Git) -> list[Acceptance]:
    """Return the entries whose limits multiply: the last one, and those that its base already had.

    Two changes of 1.2x that were merged in turn accept 1.44x together. One change that was
    accepted twice still accepts 1.2x.
    """
    *earlier, last = entries
    try:
        text = git("show", "--end-of-options", f"{last.base}:{ACCEPTED_FILE}") if earlier else ""
        below = {entry.key for entry in parse_entries(os.fsencode(text)) if last.base}
    except (GitError, InputError):
        below = set()
    earlier = [entry for entry in earlier if entry.key in below]
    return [last, *(_stacked(earlier, git) if earlier else ())]


def _total(stacked: Sequence[Acceptance]) -> Acceptance:
    """Return one entry that accepts what all of these do together."""
    total, *earlier = stacked
    for entry in earlier:
        limit = total.limit and entry.limit and total.limit * entry.limit
        total = replace(total, limit=limit, reason=f"{entry.reason}; {total.reason}")
    return total


def _judged(c: Comparison, entry: Acceptance) -> Comparison:
    """Return a regression marked as accepted, or as past the entry's limit."""
    exact, better = c.metric.exact, c.metric.better
    limit = units.amount(entry.limit_value, c.metric)
    limit = units.ratio(entry.limit, exact) if entry.limit else limit
    if not covers(entry, c.ratio, c.head, better):
        reason = f"{c.reason}; that is past the {limit} that was accepted"
        return replace(c, reason=reason, past_acceptance=True)
    reason, worst = f"{c.reason}; accepted up to {limit}", c.high if better == "lower" else c.low
    if worst and not covers(entry, worst, None, better):
        reason += f", though {units.ratio(worst, exact)} is not ruled out"
    return replace(c, accepted=entry.reason, reason=reason)
