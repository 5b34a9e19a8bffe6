"""What the site marks on a series: the changes found in it, and the regressions announced."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from benchgate.history.records import History, Moved, Regression, Series, SeriesChange
from benchgate.reports.history.series import cause_of, how_closed
from benchgate.reports.text import one_line


@dataclass(frozen=True)
class Step:
    index: int | None
    """The first point after the step; None where the series has no point at its commit."""
    when: datetime
    """The date of its commit, or of its run where the commit stayed the same."""
    found_at: datetime
    before: float | None
    after: float | None
    size: float | None
    """The change, as a fraction of the level before."""
    worse: bool
    commits: str
    status: str
    tone: str
    """The CSS class that colours it."""
    bisect: str
    moved: tuple[Moved, ...] = ()
    regression: Regression | None = None

    @property
    def is_open(self) -> bool:
        return self.regression is not None and self.regression.closed is None


def steps_of(history: History, series: Series, regressions: Sequence[Regression]) -> list[Step]:
    """Return the series' regressions and changes, newest first.

    A regression and the change for the worse at the same commit make one step.
    """
    slower = {change.head: change for change in series.changes if change.worse}
    steps = []
    for regression in regressions:
        if change := slower.get(regression.head):
            steps.append(regression_step(regression, change.index, change.moved))
        else:
            commits = [history.origins[origin].commit for origin in series.origins]
            index = commits.index(regression.head) if regression.head in commits else None
            steps.append(regression_step(regression, index))
    heads = {regression.head for regression in regressions}
    steps += [
        _change_step(history, series, change)
        for change in series.changes
        if not (change.worse and change.head in heads)
    ]
    return sorted(steps, key=lambda step: step.when, reverse=True)


def regression_step(
    found: Regression, index: int | None = None, moved: tuple[Moved, ...] = ()
) -> Step:
    return Step(
        index=index,
        when=found.found_at,
        found_at=found.found_at,
        before=found.before,
        after=found.after,
        size=found.ratio - 1,
        worse=True,
        commits=found.culprit.commit[:10] if found.culprit else _range(*found.narrowest_range),
        status=f"regression, {how_closed(found)}" if found.closed else "open regression",
        tone="past" if found.closed else "bad",
        bisect=found.bisect,
        moved=moved,
        regression=found,
    )


def name_of(series: Series) -> str:
    return one_line(series.label + (f" threads={series.threads}" if series.threads != 1 else ""))


def _change_step(history: History, series: Series, change: SeriesChange) -> Step:
    if change.accepted:
        tone = "past"
    elif change.cause in ("environment", "benchmark"):
        tone = "new"
    else:
        tone = "unsure" if change.worse else "good"
    origin = history.origins[series.origins[change.index]]
    return Step(
        index=change.index,
        when=(change.base != change.head and origin.committed_at) or origin.started_at,
        found_at=origin.started_at,
        before=change.before,
        after=change.after,
        size=None if change.ratio is None else change.ratio - 1,
        worse=change.worse,
        commits=_range(change.base, change.head),
        status=cause_of(change),
        tone=tone,
        bisect=change.bisect,
        moved=change.moved,
    )


def _range(base: str | None, head: str | None) -> str:
    if not (base and head):
        return ""
    return head[:10] if base == head else f"{base[:10]}..{head[:10]}"
