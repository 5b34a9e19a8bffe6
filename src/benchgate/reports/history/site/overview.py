"""The site's first page: what is wrong now, and what changed lately."""

import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from datetime import datetime

from benchgate.history.records import Failure, History, Series, StoredRun, SuiteBranch
from benchgate.history.standing import RECENT, Standing, standings
from benchgate.history.state import state_key
from benchgate.records.metric import Metric
from benchgate.reports.history.series import HOW_TO_BEGIN
from benchgate.reports.history.site.cases import trend
from benchgate.reports.history.site.runs import by_reason
from benchgate.reports.history.site.steps import Step, name_of, regression_step, steps_of
from benchgate.reports.summary import Outcome, grouped
from benchgate.reports.units import counted


@dataclass(frozen=True)
class Row:
    step: Step
    suite_branch: SuiteBranch
    name: str
    metric: Metric
    where: str
    series: Series | None

    @property
    def trend(self) -> str:
        return trend(self.series, self.step.index) if self.series else ""


@dataclass(frozen=True)
class Latest:
    """The last run of a suite on one branch, and its cases whose latest result is a failure."""

    run: StoredRun
    failures: list[tuple[str, str, list[Failure]]]
    failing: int
    new_failures: int
    due: datetime | None

    @property
    def state_file(self) -> str:
        return state_key(self.run.suite_branch)


@dataclass(frozen=True)
class Overview:
    outcome: Outcome
    newest: datetime | None
    open: list[list[Row]]
    """A list for each range of commits, since one commit often slows many cases."""
    changes: list[list[Row]]
    closed: list[Row]
    latest: list[Latest]
    stale: list[Latest]
    """Those that have not run lately, the nightly ones first."""
    recent_days: int = RECENT.days


def overview(history: History) -> Overview:
    newest = max((run.started_at for run in history.runs), default=None)

    def is_recent(when: datetime) -> bool:
        return newest is None or newest - when <= RECENT

    regressions = grouped(history.regressions, lambda regression: regression.series_id)
    rows = [
        Row(step, own.suite_branch, name_of(own), own.metric, _target(history, own, step), own)
        for own in history.series
        for step in steps_of(history, own, regressions.pop(own.id, ()))
    ]
    rows += [
        Row(regression_step(r), r.suite_branch, r.label, r.metric, r.target, None)
        for without_series in regressions.values()
        for r in without_series
    ]
    rows.sort(key=lambda row: row.step.when, reverse=True)
    opened = [row for row in rows if row.step.is_open]
    changes = [row for row in rows if not row.step.regression and is_recent(row.step.found_at)]
    latest: list[Latest] = []
    stale: list[Latest] = []
    for found in sorted(map(_latest, standings(history)), key=lambda f: f.run.id, reverse=True):
        is_live = found.due >= newest if found.due and newest else is_recent(found.run.started_at)
        (latest if is_live else stale).append(found)
    stale.sort(key=lambda found: found.due is None)
    lately = [row for row in changes if is_recent(row.step.when)]
    return Overview(
        outcome=_outcome(opened, lately, latest, stale, history),
        newest=newest,
        open=_listed_together(opened, lambda row: (row.suite_branch, row.step.commits)),
        changes=_listed_together(changes, _change_key),
        closed=[row for row in rows if row.step.regression and not row.step.is_open],
        latest=latest,
        stale=stale,
    )


def _target(history: History, series: Series, step: Step) -> str:
    if step.regression:
        return step.regression.target
    return history.origins[int(series.origins[-1])].target


def _latest(standing: Standing) -> Latest:
    failing = sorted(standing.failing, key=lambda each: not each.is_new)
    new = sum(each.is_new and each.run is standing.run for each in failing)
    failures = by_reason(each.failure for each in failing)
    return Latest(standing.run, failures, len(failing), new, standing.due)


def _change_key(row: Row) -> Hashable:
    """Return what changes must share to be listed together: branch, commits and cause."""
    step, moved = row.step, tuple(move.what for move in row.step.moved)
    return row.suite_branch, step.commits or step.when, step.status, moved


def _listed_together(rows: Iterable[Row], key: Callable[[Row], Hashable]) -> list[list[Row]]:
    """Group the rows by ``key``, with the newest group first and the worst row first in each."""
    groups = grouped(sorted(rows, key=_badness, reverse=True), key)
    return sorted(groups.values(), key=lambda own: own[0].step.when, reverse=True)


def _badness(row: Row) -> tuple[bool, float]:
    size = row.step.size
    return row.step.worse, math.inf if size is None or size <= -1 else abs(math.log1p(size))


def _outcome(
    opened: list[Row],
    changes: list[Row],
    latest: list[Latest],
    stale: list[Latest],
    history: History,
) -> Outcome:
    """Return the headline.

    Having no open regression is not enough for green, as only a nightly paired run can open one.
    """
    failures = sum(found.failing for found in latest)
    slower = sum(row.step.tone == "unsure" for row in changes)
    runs = {found.run.id for found in latest}
    new = sum(row.step.regression.run_id in runs for row in opened if row.step.regression)
    counts = (
        f"{counted(new, 'new regression')} and {counted(failures, 'failure')} in the latest "
        f"{'runs' if latest[1:] else 'run'}; "
        f"{counted(slower, 'other step')} for the worse in {RECENT.days} days."
    )
    if opened:
        return Outcome("bad", counted(len(opened), "open regression"), counts)
    if history.unread:
        return Outcome("unsure", "Part of the store could not be read", counts)
    if stale and stale[0].due:
        return Outcome("unsure", "A nightly run has stopped", counts)
    if not any(len(series.values) > 1 for series in history.series):
        advice = f"{counted(failures, 'failure')} so far. " * bool(failures) + HOW_TO_BEGIN
        return Outcome("unsure", "Nothing compared yet", advice)
    if not all(found.run.counts.get("ok") for found in latest):
        return Outcome("unsure", "A latest run measured nothing", counts)
    if failures:
        return Outcome("unsure", f"No open regressions, but {counted(failures, 'failure')}", counts)
    return Outcome("unsure" if slower else "good", "No open regressions", counts)
