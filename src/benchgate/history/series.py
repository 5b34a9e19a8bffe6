"""Grouping stored rows into series, and finding where each one changed.

A point is one commit, measured with one version of the software and of the benchmark. Its value is
the median of its runs, since reruns as points of their own would pass for a lasting level.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from benchgate.analysis.changes import find_changes
from benchgate.history.branches import Positions
from benchgate.history.records import Moved, Series, SeriesChange, SuiteBranch
from benchgate.history.rows import Codes, Rows

_SOFTWARE = ("torch", "torch_commit", "python", "cuda", "rocm", "gpu_driver")
BENCHMARK_SOURCE = "benchmark source"

_SMALLEST = 0.005
"""Steps under this fraction are dropped, or an exact count would change at nearly every commit."""


def build_series(
    rows: Rows,
    branches: Sequence[SuiteBranch | None],
    positions: Mapping[SuiteBranch, Positions],
) -> Iterator[Series]:
    placed = list(zip(rows.origins, branches, strict=True))
    on_a_branch = np.array([branch is not None for branch in branches], bool)
    measured = rows.measured[on_a_branch[rows.measured["origin"]]]
    if not len(measured):
        return
    machine = _numbered((branch, origin.fingerprint) for origin, branch in placed)
    software = _numbered(tuple(getattr(o, name) for name in _SOFTWARE) for o in rows.origins)
    position = np.array(
        [positions[branch][o.commit or o.run_id] if branch else 0 for o, branch in placed], np.int32
    )

    # Sort the rows by series, point and value. Each point's median is then its middle rows.
    origin = measured["origin"]
    series = machine[origin].astype(np.int64) * len(rows.cases) + measured["case"]
    series = series * len(rows.metrics) + measured["metric"]
    point = (series, position[origin], software[origin], measured["source"])
    order = np.lexsort((measured["value"], *point[::-1]))
    bounds = _bounds(key[order] for key in point)
    starts, runs = bounds[:-1], np.diff(bounds).astype(np.int32)
    lower, upper = order[starts + (runs - 1) // 2], order[starts + runs // 2]
    first = np.minimum.reduceat(origin[order], starts)

    # Order each series' points by commit, and those of one commit by their first run.
    final = np.lexsort((first, position[first], series[lower]))
    lower, upper, first, runs = lower[final], upper[final], first[final], runs[final]
    values = (measured["value"][lower] + measured["value"][upper]) / 2
    spreads, sources = measured["spread"][lower], measured["source"][lower]
    for start, stop in pairwise(_bounds([series[lower]])):
        row = measured[lower[start]]
        example, branch = placed[row["origin"]]
        assert branch is not None
        case_id, name, token, threads = rows.cases[row["case"]]
        metric, method = rows.metrics[row["metric"]]
        fingerprint = example.fingerprint or ""
        yield Series(
            branch.series_id(case_id, metric.name, method, fingerprint),
            branch,
            case_id,
            name,
            token,
            threads,
            metric,
            method,
            fingerprint,
            ", ".join(filter(None, (example.gpu, example.cpu))) or fingerprint or "unknown",
            values[start:stop],
            spreads[start:stop],
            runs[start:stop],
            first[start:stop],
            sources[start:stop],
        )


def _numbered(keys: Iterable[Hashable]) -> Codes:
    """Return a number for each key, the same for equal keys."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int32)


def _bounds(keys: Iterable[NDArray[np.integer]]) -> NDArray[np.intp]:
    """Return the index at which each stretch of equal keys starts, and then the length."""
    differs = np.logical_or.reduce([key[1:] != key[:-1] for key in keys])
    return np.flatnonzero(np.concatenate([[True], differs, [True]]))


def find_steps(series: Series, rows: Rows) -> Iterator[SeriesChange]:
    for change in find_changes(series.values):
        if abs(change.after - change.before) < _SMALLEST * abs(change.before):
            continue
        last_before = change.earliest - 1
        yield SeriesChange(
            change.index,
            change.before,
            change.after,
            change.after / change.before if change.before else None,
            (change.after > change.before) == (series.metric.better == "lower"),
            rows.origins[series.origins[last_before]].commit,
            rows.origins[series.origins[change.latest]].commit,
            what_moved(series, rows, last_before, change.latest),
        )


def what_moved(series: Series, rows: Rows, start: int, stop: int) -> tuple[Moved, ...]:
    """Return how the software, host and benchmark source differ between two points."""
    earlier, before, after = (
        rows.origins[series.origins[point]] for point in (max(start - 1, 0), start, stop)
    )
    # Leave out the hostname if it also changed just before, as when each night gets a new host.
    names = (*_SOFTWARE, "hostname") if earlier.hostname == before.hostname else _SOFTWARE
    moves = [Moved(n.replace("_", " "), getattr(before, n), getattr(after, n)) for n in names]
    sources = (rows.sources[series.sources[point]] for point in (start, stop))
    moves.append(Moved(BENCHMARK_SOURCE, *sources))
    return tuple(move for move in moves if move.before != move.after)
