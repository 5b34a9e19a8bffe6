"""Which branch each run belongs to, and the order of a branch's commits."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from benchgate.environment.revision import ancestry
from benchgate.history.records import DETACHED, Origin, SuiteBranch
from benchgate.history.state import NightlyState

Positions = dict[str, int]
"""The position of each commit in its branch, from 0. Outside git, the keys are run ids."""


def find_aliases(
    origins: Sequence[Origin], renamed: Mapping[str, str], checkout: Path
) -> dict[SuiteBranch, SuiteBranch]:
    """Map each branch whose history goes on under another name to that name.

    That covers the ``renamed`` branches, and runs that name no repository, as when a fleet clones
    a local folder. Those join the same suite and branch of a repository that has their commits.
    """
    commits: dict[SuiteBranch, set[str]] = defaultdict(set)
    current = {}
    for origin in origins:
        if origin.commit and origin.branch:
            own = SuiteBranch(origin.suite, origin.repository, origin.branch)
            current[own] = replace(own, branch=renamed.get(origin.branch, origin.branch))
            commits[current[own]].add(origin.commit)
    named = {}
    for branch, own_commits in commits.items():
        nameless = replace(branch, repository=None)
        if branch != nameless and (others := commits.get(nameless)):
            held, others_held = (
                {*each, *ancestry(checkout, each)} for each in (own_commits, others)
            )
            if held & others_held:
                named[nameless] = branch
    return {old: new for old, b in current.items() if (new := named.get(b, b)) != old}


def assign_branches(
    origins: Sequence[Origin], aliases: Mapping[SuiteBranch, SuiteBranch], checkout: Path
) -> list[SuiteBranch | None]:
    """Return the suite and branch of each origin, or None where it had uncommitted edits.

    CI checks commits out by hash, on no branch. Such a run joins the branch with the most measured
    commits, among those that are known to have its commit.
    """
    own = (SuiteBranch(o.suite, o.repository, o.commit and (o.branch or DETACHED)) for o in origins)
    branches = [None if o.dirty else aliases.get(b, b) for o, b in zip(origins, own, strict=True)]
    commits: dict[SuiteBranch, set[str]] = defaultdict(set)
    for origin, branch in zip(origins, branches, strict=True):
        if branch and origin.commit:
            commits[branch].add(origin.commit)
    joined: dict[tuple[SuiteBranch | None, str | None], SuiteBranch] = {}
    for branch in sorted(commits, key=lambda branch: len(commits[branch])):
        detached = replace(branch, branch=DETACHED)
        if branch != detached and detached in commits:
            held = commits[branch].union(ancestry(checkout, commits[branch]))
            joined |= {(detached, commit): branch for commit in held & commits[detached]}
    return [joined.get((b, o.commit), b) for o, b in zip(origins, branches, strict=True)]


def order_commits(
    origins: Sequence[Origin],
    branches: Sequence[SuiteBranch | None],
    states: Mapping[SuiteBranch, NightlyState],
    checkout: Path,
) -> dict[SuiteBranch, Positions]:
    """Return the positions of each branch's commits.

    They are sorted by date, and then by first run. Dates can tie or go backwards, so the order of
    the nights overrules that, and git's ancestry overrules both.
    """
    dates: dict[SuiteBranch, dict[str, float]] = defaultdict(dict)
    for origin, branch in zip(origins, branches, strict=True):
        if branch:
            date = origin.committed_at or origin.started_at
            dates[branch].setdefault(origin.commit or origin.run_id, date.timestamp())
    positions = {}
    for branch, dated in dates.items():
        nights = states[branch].nights if branch in states else ()
        dated |= {night.commit: night.committed_at for night in nights}
        order = sorted(dated, key=dated.__getitem__)
        order = _reordered(order, [night.commit for night in nights])
        order = _reordered(order, ancestry(checkout, order))
        positions[branch] = {commit: position for position, commit in enumerate(order)}
    return positions


def _reordered(order: list[str], better: Sequence[str]) -> list[str]:
    """Put the commits that are also in ``better`` into its order. The others do not move."""
    known = set(order).intersection(better)
    replacements = (commit for commit in dict.fromkeys(better) if commit in known)
    return [next(replacements) if commit in known else commit for commit in order]
