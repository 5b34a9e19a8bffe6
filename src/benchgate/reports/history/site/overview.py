"""The site's first page: what is wrong now, and what changed lately."""

import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from benchgate.history.records import Failure, History, Series, StoredRun, SuiteBranch
from benchgate.records.metric import Metric
from benchgate.reports.history.site.cases import trend
from benchgate.reports.history.site.runs import by_reason, runs_by_branch
from benchgate.reports.history.site.steps import Step, name_of, regression_step, steps_of
from benchgate.reports.summary import Outcome, grouped
from benchgate.reports.units import counted

_RECENT = timedelta(days=14)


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
    """The last run of a suite on one branch."""

    run: StoredRun
    failures: list[tuple[str, str, list[Failure]]]
    new_failures: int


@dataclass(frozen=True)
class Overview:
    outcome: Outcome
    newest: datetime | None
    open: list[list[Row]]
    """A list for each range of commits, since one commit often slows many cases."""
    changes: list[list[Row]]
    closed: list[Row]
    latest: list[Latest]
    recent_days: int = _RECENT.days


def overview(history: History) -> Overview:
    newest = max((run.origins[0].started_at for run in history.runs), default=None)

    def is_recent(when: datetime) -> bool:
        return newest is None or newest - when <= _RECENT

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
    changes = [row for row in rows if not row.step.regression and is_recent(row.step.when)]
    latest = [
        _latest(runs)
        for runs in runs_by_branch(history).values()
        if is_recent(runs[-1].origins[0].started_at)
    ]
    latest.sort(key=lambda found: found.run.id, reverse=True)
    return Overview(
        outcome=_outcome(opened, changes, latest, history),
        newest=newest,
        open=_listed_together(opened, lambda row: (row.suite_branch, row.step.commits)),
        changes=_listed_together(changes, _change_key),
        closed=[row for row in rows if row.step.regression and not row.step.is_open],
        latest=latest,
    )


def _target(history: History, series: Series, step: Step) -> str:
    if step.regression:
        return step.regression.target
    return history.origins[int(series.origins[-1])].target


def _latest(runs: list[StoredRun]) -> Latest:
    # Pass over runs of uncommitted edits, which would hide what the branch itself does.
    runs = [run for run in runs if not run.origins[0].dirty] or runs
    run = runs[-1]
    known = {(f.token, f.target) for earlier in runs[-2:-1] for f in earlier.failures}
    new_first = sorted(run.failures, key=lambda failure: (failure.token, failure.target) in known)
    new = sum((failure.token, failure.target) not in known for failure in run.failures)
    return Latest(run, by_reason(new_first), new)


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
    opened: list[Row], changes: list[Row], latest: list[Latest], history: History
) -> Outcome:
    """Return the headline.

    Having no open regression is not enough for green, as only a nightly paired run can open one.
    """
    failures = sum(len(found.run.failures) for found in latest)
    slower = sum(row.step.tone == "unsure" for row in changes)
    runs = {found.run.id for found in latest}
    new = sum(row.step.regression.run_id in runs for row in opened if row.step.regression)
    counts = (
        f"{counted(new, 'new regression')} and {counted(failures, 'failure')} in the latest "
        f"{'runs' if latest[1:] else 'run'}; "
        f"{counted(slower, 'other step')} for the worse in {_RECENT.days} days"
    )
    if opened:
        return Outcome("bad", counted(len(opened), "open regression"), counts)
    if history.unread:
        return Outcome("unsure", "Part of the store could not be read", counts)
    if not history.series:
        return Outcome("unsure", "No series yet", counts)
    if not all(found.run.counts.get("ok") for found in latest):
        return Outcome("unsure", "A latest run measured nothing", counts)
    return Outcome("unsure" if failures or slower else "good", "No open regressions", counts)
