"""Reading a store's history from its runs and its nightly states."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchgate.history.branches import Positions, assign_branches, order_commits
from benchgate.history.causes import explain_steps
from benchgate.history.records import History, Regression, Series, SeriesChange, SuiteBranch
from benchgate.history.rows import Rows, read_rows
from benchgate.history.series import build_series, find_steps, what_moved
from benchgate.history.state import NightlyState, bisect_command, read_states
from benchgate.store.filters import Filter
from benchgate.store.location import Store


def read_history(store: Store, wanted: Filter | None = None, checkout: Path = Path()) -> History:
    """Return the history of the wanted rows. If ``checkout`` has the commits, git orders them."""
    unread: set[str] = set()
    rows = read_rows(store, wanted or Filter(), unread)
    states = read_states(store, unread)
    suite_branches = assign_branches(rows.origins, checkout)
    positions = order_commits(rows.origins, suite_branches, states, checkout)
    by_branch: dict[SuiteBranch, list[Series]] = defaultdict(list)
    for series in build_series(rows, suite_branches, positions):
        series = replace(series, changes=tuple(find_steps(series, rows)))
        by_branch[series.suite_branch].append(series)

    regressions = [found for state in states.values() for found in state.regressions]
    regressions.sort(key=lambda regression: regression.found_at)
    confirmed = defaultdict(list)
    for regression in regressions:
        confirmed[regression.series_id].append(regression)
    finished = []
    for suite_branch, own in by_branch.items():
        state = states.get(suite_branch) or NightlyState(suite_branch)
        for series in explain_steps(store, own, state.paired_runs, positions[suite_branch], unread):
            changes = _with_regressions(series, confirmed[series.id], rows, positions[suite_branch])
            changes = [_with_bisect(change, series, state.suite_path) for change in changes]
            finished.append(replace(series, changes=tuple(changes)))
    finished.sort(key=lambda s: (s.suite_branch.suite, s.token, s.threads, s.metric.name, s.id))
    return History(
        tuple(finished),
        tuple(rows.origins),
        tuple(rows.sources),
        tuple(rows.runs),
        tuple(regressions),
        tuple(sorted(unread)),
    )


def _with_regressions(
    series: Series, regressions: Sequence[Regression], rows: Rows, position: Positions
) -> list[SeriesChange]:
    """Return the series' changes, with one added for each regression that they do not show.

    A paired run finds a regression at once, while the series needs three more points.
    """
    changes = list(series.changes)
    for regression in regressions:
        if regression.base not in position or regression.before is None or regression.after is None:
            continue
        places = [position[rows.origins[origin].commit or ""] for origin in series.origins]
        start, stop = np.searchsorted(
            places, [position[regression.base], position[regression.head]], "right"
        )
        shown = any(
            change.worse and (start <= change.index < stop or change.head == regression.head)
            for change in changes
        )
        if 0 < start < stop and not shown:
            changes.append(
                SeriesChange(
                    int(stop) - 1,
                    regression.before,
                    regression.after,
                    regression.ratio,
                    True,
                    regression.base,
                    regression.head,
                    what_moved(series, rows, start - 1, stop - 1),
                    "code",
                )
            )
    return sorted(changes, key=lambda change: change.index)


def _with_bisect(change: SeriesChange, series: Series, suite_path: str) -> SeriesChange:
    """Add a bisect command to a change for the worse that the code may have caused."""
    if not (
        change.worse and change.base and change.head and change.cause in ("code", "unconfirmed")
    ):
        return change
    command = bisect_command(
        suite_path, series.case_id, series.metric.name, change.base, change.head
    )
    return replace(change, bisect=command)
