"""Reading a store's history from its runs and its nightly states."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchgate.history.branches import Positions, assign_branches, find_aliases, order_commits
from benchgate.history.causes import explain_steps
from benchgate.history.latest_runs import place_runs, read_requests
from benchgate.history.records import ConfirmedStep, History, Series, SeriesChange, SuiteBranch
from benchgate.history.renames import ids_of, read_renames
from benchgate.history.rows import Rows, read_rows
from benchgate.history.series import build_series, find_steps, what_moved
from benchgate.history.state import NightlyState, bisect_command, read_states
from benchgate.store.filters import Filter
from benchgate.store.location import Store, store_option


def read_history(store: Store, wanted: Filter | None = None, checkout: Path = Path()) -> History:
    """Return the history of the wanted rows. If ``checkout`` has the commits, git orders them."""
    unread: set[str] = set()
    renames = read_renames(store, unread)
    rows = read_rows(store, wanted or Filter(), unread, renames.cases)
    aliases = find_aliases(rows.origins, renames.branches, checkout)
    states = _joined(read_states(store, unread), aliases)
    branches = assign_branches(rows.origins, aliases, checkout)
    positions = order_commits(rows.origins, branches, states, checkout)
    runs = place_runs(rows.runs, dict(zip(rows.origins, branches, strict=True)), positions, states)
    runs, suites = read_requests(store, runs, renames.cases)

    by_branch: dict[SuiteBranch, list[Series]] = defaultdict(list)
    for series in build_series(rows, branches, positions):
        series = replace(series, changes=tuple(find_steps(series, rows)))
        by_branch[series.suite_branch].append(series)
    current = _by_former_id((s for own in by_branch.values() for s in own), aliases, renames.cases)
    regressions = [
        replace(r, series_id=now.id, case_id=now.case_id, suite_branch=now.suite_branch)
        if (now := current.get(r.series_id))
        else r
        for state in states.values()
        for r in state.regressions
    ]
    regressions.sort(key=lambda regression: regression.found_at)
    steps = [
        ConfirmedStep(r.series_id, r.base, r.head, r.before, r.after, r.ratio, True, r.accepted)
        for r in regressions
    ]
    confirmed = defaultdict(list)
    for step in (*steps, *(step for state in states.values() for step in state.steps)):
        confirmed[now.id if (now := current.get(step.series_id)) else step.series_id].append(step)

    finished, new_ids = [], set(renames.cases.values())
    for branch, own in by_branch.items():
        state, position = states.get(branch) or NightlyState(branch), positions[branch]
        suite = state.suite_path or suites.get(branch, "")
        old_commits = {each.commit for each in state.backfilled}
        for series in explain_steps(store, own, state.paired_runs, position, renames.cases, unread):
            changes = _with_confirmed(series, confirmed[series.id], rows, position)
            # Bisect with today's benchmarks where the commits' own may lack the case: if they were
            # backfilled, or the case has been renamed since.
            is_renamed = series.case_id in new_ids
            changes = [
                _with_bisect(c, series, suite, is_renamed or c.head in old_commits) for c in changes
            ]
            finished.append(replace(series, changes=tuple(changes)))
    finished.sort(key=lambda s: (s.suite_branch.suite, s.token, s.threads, s.metric.name, s.id))
    return History(
        tuple(finished),
        tuple(rows.origins),
        tuple(rows.sources),
        tuple(runs),
        tuple(regressions),
        tuple(sorted(unread)),
        frozenset(branch for branch, state in states.items() if state.nights),
        store_option(store.url),
    )


def _joined(
    states: Mapping[SuiteBranch, NightlyState], aliases: Mapping[SuiteBranch, SuiteBranch]
) -> dict[SuiteBranch, NightlyState]:
    """Return the states, with that of each alias merged into the branch that it stands for."""
    joined = {branch: state for branch, state in states.items() if branch not in aliases}
    for old, new in aliases.items():
        if old in states:
            joined[new] = joined.get(new, NightlyState(new)).joined(states[old])
    return joined


def _by_former_id(
    all_series: Iterable[Series],
    aliases: Mapping[SuiteBranch, SuiteBranch],
    renamed: Mapping[str, str],
) -> dict[str, Series]:
    """Return each series under the ids that it had before its branch or its case was renamed."""
    ids = ids_of(renamed)
    return {
        branch.series_id(case_id, s.metric.name, s.method, s.fingerprint): s
        for s in (all_series if aliases or renamed else ())
        for branch in (s.suite_branch, *(o for o, new in aliases.items() if new == s.suite_branch))
        for case_id in ids(s.case_id)
    }


def _with_confirmed(
    series: Series, steps: Sequence[ConfirmedStep], rows: Rows, position: Positions
) -> list[SeriesChange]:
    """Return the series' changes, with one added for each confirmed step that they do not show.

    A paired run finds a step at once, while the series needs three more points.
    """
    changes = list(series.changes)
    steps = [step for step in steps if step.base in position and step.head in position]
    places = [position[rows.origins[o].commit or ""] for o in series.origins] if steps else []
    # Take short ranges first, so that a step is shown as narrowly as it is known.
    for step in sorted(steps, key=lambda step: position[step.head] - position[step.base]):
        start, stop = np.searchsorted(places, [position[step.base], position[step.head]], "right")
        shown = [
            at
            for at, c in enumerate(changes)
            if c.worse == step.worse and (start <= c.index < stop or c.head == step.head)
        ]
        for at in shown if step.accepted else ():
            changes[at] = replace(changes[at], accepted=step.accepted)
        if 0 < start < stop and not shown and step.before is not None and step.after is not None:
            sizes = step.before, step.after, step.ratio, step.worse
            moved = what_moved(series, rows, start - 1, stop - 1)
            change = SeriesChange(int(stop) - 1, *sizes, step.base, step.head, moved, "code")
            changes.append(replace(change, accepted=step.accepted))
    return sorted(changes, key=lambda change: change.index)


def _with_bisect(
    change: SeriesChange, series: Series, suite: str, lacks_case: bool
) -> SeriesChange:
    """Add a bisect command to a change for the worse that the code may have caused."""
    if not (suite and change.base and change.head and change.base != change.head):
        return change
    if not change.worse or change.cause not in ("code", "unconfirmed"):
        return change
    flags = ["--current-benchmarks"] * lacks_case
    measured = series.case_id, series.metric.name
    return replace(
        change, bisect=bisect_command(suite, *measured, change.base, change.head, *flags)
    )
