"""Series and their changes, for the terminal and as JSON."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from rich.console import Console
from rich.text import Text

from benchgate.history.records import History, Regression, Series, SeriesChange
from benchgate.history.review import announcement
from benchgate.reports import units
from benchgate.reports.grid import print_lines
from benchgate.reports.summary import grouped
from benchgate.reports.text import one_line, shortened

_BARS = "▁▂▃▄▅▆▇█"
_SPARK_WIDTH = 24
_FLAT_RANGE = 0.2
"""A sparkline spans at least this fraction of its level, so that noise does not fill it."""
CAUSES = {
    "code": "confirmed in the code",
    "environment": "machine or environment",
    "benchmark": "benchmark edited",
    "unconfirmed": "unconfirmed",
}


def print_history(console: Console, history: History) -> None:
    print_lines(console, *_lines(history))


def history_json(history: History) -> dict[str, Any]:
    return {
        "series": [_series_json(history, series) for series in history.series],
        "regressions": [
            announcement(found) | {"closed": found.closed, "closed_by": found.closed_by}
            for found in history.regressions
        ],
    }


def describe_regression(regression: Regression) -> str:
    return one_line(
        f"{regression.label} {regression.metric.name} on {regression.target}: "
        f"{units.ratio(regression.ratio)} ({units.interval(regression.low, regression.high)}) "
        f"in {regression.base[:12]}..{regression.head[:12]}"
    )


def _lines(history: History) -> Iterator[Text]:
    groups = grouped(history.series, lambda series: (series.suite_branch, series.fingerprint))
    for (owner, fingerprint), group in groups.items():
        where = " ".join(filter(None, (owner.repository, owner.branch or "outside git")))
        title = f"{owner.suite}, {where}, on {group[0].hardware} ({fingerprint[:8]})"
        yield Text(one_line(title), "bold underline")
        names = _names(group)
        width = min(max(map(len, names)), 48)
        for name, series in zip(names, group, strict=True):
            latest = _quantity(series.values[-1], series)
            yield Text.assemble(
                f"{name:<{width}}  ",
                (f"{_sparkline(series):<{_SPARK_WIDTH}}", "cyan"),
                f"  {latest:>10}  ",
                (units.counted(len(series.values), "point"), "dim"),
            )
            for change in series.changes:
                yield from _change_lines(history, series, change)
        yield Text()
    still_open = [regression for regression in history.regressions if not regression.closed]
    for regression in still_open:
        yield Text.assemble(("open: ", "bold red"), describe_regression(regression))
        yield Text(f"  {one_line(regression.bisect)}")
    changes = sum(len(series.changes) for series in history.series)
    totals = (units.counted(changes, "change"), units.counted(len(still_open), "open regression"))
    yield Text(f"{len(history.series):,} series, {', '.join(totals)}.", "bold")
    if not history.runs:
        yield Text("The store has no results of `benchgate run`; check --store.")
    if dirty := sum(any(origin.dirty for origin in run.origins) for run in history.runs):
        yield Text(f"Left out: {units.counted(dirty, 'run')} of uncommitted edits.", "yellow")


def _names(group: Sequence[Series]) -> list[str]:
    """Name each series by its label and metric, adding its method and id where two are alike."""
    short = [f"{series.label} {series.metric.name}" for series in group]
    counts = Counter(short)
    return [
        one_line(name if counts[name] == 1 else f"{name} ({series.method}, {series.case_id})")
        for name, series in zip(short, group, strict=True)
    ]


def _change_lines(history: History, series: Series, change: SeriesChange) -> Iterator[Text]:
    origin = history.origins[series.origins[change.index]]
    place = f"at run {origin.run_id}"
    if change.base and change.head:
        same = change.base == change.head
        place = f"at {change.head[:12]}" if same else f"in {change.base[:12]}..{change.head[:12]}"
    color = "red" if change.worse else "green"
    yield Text.assemble(
        f"  {origin.committed_at or origin.started_at:%Y-%m-%d}  ",
        (units.ratio(change.ratio), f"bold {color}" if change.cause == "code" else color),
        f"  {_quantity(change.before, series)} → {_quantity(change.after, series)}",
        f"  {one_line(place)}: {CAUSES[change.cause]}",
    )
    for move in change.moved:
        before, after = (shortened(value or "none", 40) for value in (move.before, move.after))
        yield Text(f"    {one_line(f'{move.what}: {before} → {after}')}", "dim")
    if change.bisect and change.cause == "unconfirmed":
        yield Text(f"    {one_line(change.bisect)}", "dim")


def _quantity(value: float, series: Series) -> str:
    shown = round(value) if series.metric.exact else value
    return one_line(units.quantity(shown, series.metric.unit))


def _sparkline(series: Series) -> str:
    stretches = np.array_split(series.values, min(_SPARK_WIDTH, len(series.values)))
    levels = np.array([np.sort(stretch)[len(stretch) // 2] for stretch in stretches])
    span = max(np.ptp(levels), _FLAT_RANGE * abs(levels.min())) or 1.0
    return "".join(_BARS[round(x)] for x in (levels - levels.min()) / span * (len(_BARS) - 1))


def _series_json(history: History, series: Series) -> dict[str, Any]:
    origins = [history.origins[origin] for origin in series.origins]
    return {
        "id": series.case_id,
        "name": series.name,
        "token": series.token,
        **asdict(series.suite_branch),
        "metric": series.metric.name,
        "unit": series.metric.unit,
        "method": series.method,
        "fingerprint": series.fingerprint,
        "commits": [origin.commit for origin in origins],
        "run_ids": [origin.run_id for origin in origins],
        "values": series.values.tolist(),
        "changes": [asdict(change) for change in series.changes],
    }
