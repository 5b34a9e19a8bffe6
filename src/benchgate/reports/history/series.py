"""Series and their changes, for the terminal and as JSON."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from rich.console import Console
from rich.text import Text

from benchgate.history.records import History, Regression, Series, SeriesChange
from benchgate.history.review import announcement
from benchgate.records.metric import CALL_COUNTS
from benchgate.reports import units
from benchgate.reports.grid import print_lines
from benchgate.reports.summary import grouped
from benchgate.reports.text import on_target, one_line, shortened

_BARS = "▁▂▃▄▅▆▇█"
_SPARK_WIDTH = 24
_FLAT_RANGE = 0.2
"""A sparkline spans at least this fraction of its level, so that noise does not fill it."""
HOW_TO_BEGIN = (
    "Commit your edits, and measure two or more commits: old ones with `benchgate backfill`, and "
    "new ones with `benchgate run` or the nightly deployment."
)
_CAUSES = {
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
            announcement(found)
            | {
                "closed": found.closed,
                "closed_by": found.closed_by,
                "accepted": found.accepted or None,
            }
            for found in history.regressions
        ],
    }


def worth_showing(series: Iterable[Series]) -> list[Series]:
    """Leave out a count, such as of graph breaks, that has always been zero."""
    return [own for own in series if own.metric not in CALL_COUNTS.values() or own.values.any()]


def describe_regression(regression: Regression) -> str:
    return one_line(
        f"{regression.label} {regression.metric.name}{on_target(regression.target)}: "
        f"{units.ratio(regression.ratio)} ({units.interval(regression.low, regression.high)}) "
        f"{where_found(regression)}"
    )


def cause_of(change: SeriesChange) -> str:
    return f"accepted: {change.accepted}" if change.accepted else _CAUSES[change.cause]


def where_found(regression: Regression) -> str:
    """Return ``at COMMIT "SUBJECT" by AUTHOR``, or else ``in BASE..HEAD``. It has users' text."""
    if culprit := regression.culprit:
        return f'at {culprit.commit[:12]} "{shortened(culprit.subject, 100)}" by {culprit.author}'
    base, head = regression.narrowest_range
    return f"in {base[:12]}..{head[:12]}"


def how_closed(regression: Regression) -> str:
    """Say how a closed regression ended: ``mended by 1f1362ea41d1``, or ``accepted: REASON``."""
    if regression.closed == "accepted":
        return f"accepted: {regression.accepted}"
    what = "mended" if regression.closed == "mended" else "case removed"
    return f"{what} by {regression.closed_by[:12]}" if regression.closed_by else what


def next_steps(regression: Regression) -> list[str]:
    """Return any note on the night's bisecting, and the command to go on with if it is needed."""
    is_settled = regression.culprit and not regression.bisect_note
    return [] if is_settled else [*filter(None, [regression.bisect_note]), regression.bisect]


def _lines(history: History) -> Iterator[Text]:
    groups = grouped(
        worth_showing(history.series), lambda series: (series.suite_branch, series.fingerprint)
    )
    regressions = grouped(history.regressions, lambda regression: regression.series_id)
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
            heads = [regression.head for regression in regressions[series.id]]
            for change in series.changes:
                yield from _change_lines(history, series, change, heads)
        yield Text()
    still_open = [regression for regression in history.regressions if not regression.closed]
    for regression in still_open:
        yield Text.assemble(("open: ", "bold red"), describe_regression(regression))
        places = [f"{line.file}:{line.line}: {line.source}" for line in regression.lines[:1]]
        yield from (Text(f"  {one_line(text)}") for text in (*places, *next_steps(regression)))
    changes = sum(len(series.changes) for series in history.series)
    totals = (units.counted(changes, "change"), units.counted(len(still_open), "open regression"))
    yield Text(f"{sum(map(len, groups.values())):,} series, {', '.join(totals)}.", "bold")
    if not history.runs:
        yield Text(f"The store has no run yet. {HOW_TO_BEGIN}")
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


def _change_lines(
    history: History, series: Series, change: SeriesChange, confirmed: Collection[str]
) -> Iterator[Text]:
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
        f"  {one_line(f'{place}: {cause_of(change)}')}",
    )
    for move in change.moved:
        before, after = (shortened(value or "none", 40) for value in (move.before, move.after))
        yield Text(f"    {one_line(f'{move.what}: {before} → {after}')}", "dim")
    if change.bisect and change.head not in confirmed:
        yield Text(f"    {one_line(change.bisect)}", "dim")


def _quantity(value: float, series: Series) -> str:
    if series.metric in CALL_COUNTS.values() and series.metric.unit != "B":
        return units.amount(value, series.metric)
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
