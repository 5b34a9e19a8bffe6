"""A store's history, from its runs and its nightly ledgers."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchgate.history.causes import explain_steps
from benchgate.history.ledger import Ledger, bisect_command, read_ledgers
from benchgate.history.lines import Positions, assign_lines, order_commits
from benchgate.history.records import History, Line, Regression, Series, SeriesChange
from benchgate.history.rows import Rows, read_rows
from benchgate.history.series import build_series
from benchgate.history.steps import find_steps, what_moved
from benchgate.store.filters import Filter
from benchgate.store.location import Store


def read_history(store: Store, wanted: Filter | None = None, checkout: Path = Path()) -> History:
    """Where ``checkout`` is a clone that has the commits, git gives their order."""
    unread: set[str] = set()
    rows = read_rows(store, wanted or Filter(), unread)
    ledgers = read_ledgers(store, unread)
    lines = assign_lines(rows.origins, checkout)
    positions = order_commits(rows.origins, lines, ledgers, checkout)
    by_line: dict[Line, list[Series]] = defaultdict(list)
    for series in build_series(rows, lines, positions):
        by_line[series.line].append(replace(series, changes=tuple(find_steps(series, rows))))

    regressions = [found for ledger in ledgers.values() for found in ledger.regressions]
    regressions.sort(key=lambda regression: regression.found_at)
    confirmed = defaultdict(list)
    for regression in regressions:
        confirmed[regression.series_id].append(regression)
    finished = []
    for line, own in by_line.items():
        ledger = ledgers.get(line) or Ledger(line)
        for series in explain_steps(store, own, ledger.pairings, positions[line], unread):
            changes = _with_regressions(series, confirmed[series.id], rows, positions[line])
            changes = [_with_bisect(change, series, ledger.suite_path) for change in changes]
            finished.append(replace(series, changes=tuple(changes)))
    finished.sort(key=lambda s: (s.line.suite, s.token, s.threads, s.metric.name, s.id))
    return History(
        tuple(finished),
        tuple(rows.origins),
        tuple(rows.sources),
        tuple(rows.runs),
        tuple(regressions),
        tuple(sorted(unread)),
    )


def _with_regressions(
    series: Series, regressions: Sequence[Regression], rows: Rows, at: Positions
) -> list[SeriesChange]:
    """A paired run finds a regression at once, and the series needs three points to show it."""
    changes = list(series.changes)
    for regression in regressions:
        if regression.base not in at or regression.before is None or regression.after is None:
            continue
        places = [at[rows.origins[origin].commit or ""] for origin in series.origins]
        start, stop = np.searchsorted(places, [at[regression.base], at[regression.head]], "right")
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
    if not (
        change.worse and change.base and change.head and change.cause in ("code", "unconfirmed")
    ):
        return change
    command = bisect_command(
        suite_path, series.case_id, series.metric.name, change.base, change.head
    )
    return replace(change, bisect=command)
