"""Grouping stored rows into series.

A point is one commit, measured with one version of the software and of the benchmark. Its value is
the median of its runs, since reruns as points of their own would pass for a lasting level.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from benchgate.history.branches import Positions
from benchgate.history.records import Origin, Series, SuiteBranch
from benchgate.history.rows import Codes, Rows

SOFTWARE = ("torch", "torch_commit", "python", "cuda", "rocm", "gpu_driver")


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
    software = _numbered(tuple(getattr(o, name) for name in SOFTWARE) for o in rows.origins)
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
            _hardware(example),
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


def _hardware(origin: Origin) -> str:
    return ", ".join(filter(None, (origin.gpu, origin.cpu))) or origin.fingerprint or "unknown"
