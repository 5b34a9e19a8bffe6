"""The data behind the search and the cases' pages, with points packed for the site's scripts."""

import base64
import math
import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from benchgate.history.records import History, Origin, Series, label_of
from benchgate.history.standing import Failing, standings
from benchgate.records.metric import METRICS
from benchgate.records.run import DEFAULT_TARGET, LOCAL_TARGET
from benchgate.reports import units
from benchgate.reports.history.series import worth_showing
from benchgate.reports.history.site.steps import Step, name_of, steps_of
from benchgate.reports.pages import render_page
from benchgate.reports.summary import grouped
from benchgate.reports.text import one_line

_CHUNK_POINTS = 60_000
"""The points in one data file. That is about 500 kB, and 60 files for a year of 5,000 cases."""

_STALE = timedelta(days=2)
_METRIC_ORDER = {name: place for place, name in enumerate(METRICS)}
_SPREAD_STEPS = 10_000
_UNKNOWN_SPREAD = 0xFFFF
_TREND_POINTS = 60
_TREND_LEVELS = 26


def case_data(history: History) -> Iterator[tuple[str, object]]:
    """Yield the name and content of each data file."""
    regressions = grouped(history.regressions, lambda regression: regression.series_id)

    def last_run(series: Series) -> datetime:
        return history.origins[int(series.origins[-1])].started_at

    def importance(series: Series) -> tuple[bool, int, int, float]:
        last = last_run(series)
        return (
            all(regression.closed for regression in regressions[series.id]),
            -last.toordinal(),
            _METRIC_ORDER.get(series.metric.name, len(METRICS)),
            -last.timestamp(),
        )

    cases = grouped(sorted(worth_showing(history.series), key=importance), lambda s: s.case_id)
    failing = grouped(
        (
            each
            for standing in standings(history)
            for each in standing.failing
            if each.failure.case_id
        ),
        lambda each: each.failure.case_id,
    )
    places = {(s.suite_branch, s.fingerprint) for s in history.series}
    catalogue = []
    newest = max(map(last_run, history.series), default=datetime.max)
    for number, chunk in enumerate(_chunks(cases)):
        # Store each distinct list of runs, which is an x-axis, once; series refer to it.
        axes: dict[str, int] = {}
        pages = []
        for own in chunk:
            steps = [steps_of(history, series, regressions[series.id]) for series in own]
            dates = [f"{last_run(series):%Y-%m-%d}" for series in own]
            first, failures = own[0], failing.pop(own[0].case_id, [])
            page = _page(first.case_id, name_of(first), first.token, failures, own, steps, dates)
            charts = [_chart(*pair, axes) for pair in zip(own, steps, strict=True)]
            pages.append({"id": first.case_id, "html": page, "charts": charts})
            # Show the date of an old value, which would otherwise pass for last night's.
            since = dates[0] if newest - last_run(first) > _STALE else None
            where = _where(first, history) if len(places) > 1 else ""
            catalogue.append(
                _identity(first.case_id, name_of(first), first.token, failures)
                | _entry(own, steps[0])
                | {"chunk": number, "since": since, "where": where}
            )
        yield f"cases-{number}", {"axes": list(axes), "cases": pages}
    # What is left of the failing cases has never been measured.
    pages = []
    for case_id, failures in failing.items():
        token = failures[0].failure.token
        name = one_line(label_of(token))
        pages.append({"id": case_id, "html": _page(case_id, name, token, failures), "charts": []})
        catalogue.append(_identity(case_id, name, token, failures) | {"chunk": "unmeasured"})
    yield "cases-unmeasured", {"axes": [], "cases": pages}
    yield "origins", [_origin(origin) for origin in history.origins]
    yield "catalogue", sorted(catalogue, key=lambda e: (not e.get("open"), not e["failing"]))


def _page(
    case_id: str,
    name: str,
    token: str,
    failures: Sequence[Failing],
    series: Sequence[Series] = (),
    steps: Sequence[list[Step]] = (),
    dates: Sequence[str] = (),
) -> str:
    case = {"id": case_id, "name": name, "token": token, "failures": failures}
    return render_page("site/case.html.jinja", case=case, series=series, steps=steps, dates=dates)


def _identity(
    case_id: str, name: str, token: str, failures: Sequence[Failing]
) -> dict[str, object]:
    """Return the part of a row of the search that a case has even if it was never measured."""
    states = [f"{each.failure.status} on {each.run.started_at:%Y-%m-%d}" for each in failures]
    group, token = one_line(token.partition("::")[0]), one_line(token)
    return {"id": case_id, "name": name, "group": group, "token": token, "failing": states[-1:]}


def _where(series: Series, history: History) -> str:
    """Return the suite, branch and machine of a row's value, for a store that has several."""
    branch, target = series.suite_branch, history.origins[int(series.origins[-1])].target
    machine = series.hardware if target in (LOCAL_TARGET, DEFAULT_TARGET) else target
    return one_line(", ".join(filter(None, (branch.suite, branch.branch, machine))))


def _chunks(cases: dict[str, list[Series]]) -> Iterator[list[list[Series]]]:
    chunk: list[list[Series]] = []
    points = 0
    for own in sorted(cases.values(), key=lambda own: _reading_order(own[0])):
        if points >= _CHUNK_POINTS:
            yield chunk
            chunk, points = [], 0
        chunk.append(own)
        # Count the text around a chart as a hundred points.
        points += sum(len(series.values) + 100 for series in own)
    if chunk:
        yield chunk


def _reading_order(series: Series) -> tuple[str, int]:
    """Return a sort key that compares numbers by value, so ``n=64`` is before ``n=1024``."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), series.token), series.threads


def _chart(series: Series, steps: list[Step], axes: dict[str, int]) -> dict[str, object]:
    spreads = np.minimum(np.round(np.abs(series.spreads) * _SPREAD_STEPS), _UNKNOWN_SPREAD - 1)
    return {
        # Counts need double precision. Single holds seven digits, which is more than a timing has.
        "values": _packed(series.values, "<f8" if series.metric.exact else "<f4"),
        "spreads": _packed(np.nan_to_num(spreads, nan=_UNKNOWN_SPREAD), "<u2"),
        "reruns": [[int(i), int(series.runs[i])] for i in np.flatnonzero(series.runs > 1)],
        "axis": axes.setdefault(_packed(series.origins, "<i4"), len(axes)),
        "unit": one_line(series.metric.unit),
        "exact": series.metric.exact,
        "span": _least_span(series),
        "marks": [
            {"index": step.index, "text": units.change(step.size), "tone": step.tone}
            for step in steps
            if step.index is not None
        ],
    }


def _entry(own: list[Series], steps: list[Step]) -> dict[str, object]:
    """Return the rest of a row of the search, which describes the case's first series."""
    first = own[0]
    step = next((step for step in steps if step.is_open), steps[0] if steps else None)
    words = (
        word
        for s in own
        for word in (s.suite_branch.suite, s.suite_branch.branch or "", s.metric.name, s.hardware)
    )
    return {
        "words": one_line(" ".join(dict.fromkeys(words))),
        "metric": one_line(first.metric.name),
        "latest": one_line(units.amount(float(first.values[-1]), first.metric)),
        "trend": trend(first),
        "open": bool(step and step.is_open),
        "step": step and [units.change(step.size), f"{step.when:%Y-%m-%d}", step.status, step.tone],
    }


def _origin(origin: Origin) -> dict[str, str]:
    torch = origin.torch and f"torch {origin.torch}"
    return {
        "run": origin.run_id,
        "commit": one_line(origin.commit or "")[:12],
        "date": f"{origin.committed_at or origin.started_at:%Y-%m-%d}",
        "machine": one_line(", ".join(filter(None, (origin.hostname, torch)))),
    }


def _packed(numbers: NDArray[np.float64] | NDArray[np.int32], kind: str) -> str:
    """Return the array's bytes in base64, which is a third the size of JSON numbers."""
    return base64.b64encode(numbers.astype(kind).tobytes()).decode()


def _least_span(series: Series) -> float:
    """Return the least fraction of the level that a plot covers, so that noise looks flat."""
    return 0.02 if series.metric.exact else 0.1


def trend(series: Series, step: int | None = None) -> str:
    """Return the last points as letters, from ``a`` at a sparkline's bottom to ``z`` at its top.

    Given the index of a step, it reaches back far enough to show it.
    """
    count = len(series.values)
    shown = max(_TREND_POINTS, 0 if step is None else (count - step) * 5 // 4)
    # Take every nth point, counting from the end so that the last one is always shown.
    values = series.values[: -shown - 1 : -math.ceil(min(shown, count) / _TREND_POINTS)][::-1]
    values = values[np.isfinite(values)]
    if not len(values):
        return ""
    low, high = values.min(), values.max()
    middle = (low + high) / 2
    span = max(high - low, abs(middle) * _least_span(series)) or 1.0
    levels = np.round(((values - middle) / span + 0.5) * (_TREND_LEVELS - 1))
    return bytes(levels.astype(np.uint8) + ord("a")).decode()
