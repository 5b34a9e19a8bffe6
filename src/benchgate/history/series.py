"""Rows folded into series.

A point is one commit, measured with one version of the software and of the benchmark. Reruns are
folded into their median: as points of their own they would pass for a lasting level.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from benchgate.history.lines import Positions
from benchgate.history.records import Line, Origin, Series
from benchgate.history.rows import Codes, Rows

SOFTWARE = ("torch", "torch_commit", "python", "cuda", "rocm", "gpu_driver")


def build_series(
    rows: Rows, lines: Sequence[Line | None], positions: Mapping[Line, Positions]
) -> Iterator[Series]:
    placed = list(zip(rows.origins, lines, strict=True))
    measured = rows.measured[
        np.array([bool(line) for line in lines], bool)[rows.measured["origin"]]
    ]
    if not len(measured):
        return
    machine = _numbered((line, origin.fingerprint) for origin, line in placed)
    software = _numbered(tuple(getattr(o, name) for name in SOFTWARE) for o in rows.origins)
    position = np.array(
        [positions[line][o.commit or o.run_id] if line else 0 for o, line in placed], np.int32
    )

    origin = measured["origin"]
    series = machine[origin].astype(np.int64) * len(rows.cases) + measured["case"]
    series = series * len(rows.metrics) + measured["metric"]
    point = (series, position[origin], software[origin], measured["source"])
    order = np.lexsort((measured["value"], *point[::-1]))
    bounds = _bounds(key[order] for key in point)
    starts, runs = bounds[:-1], np.diff(bounds).astype(np.int32)
    lower, upper = order[starts + (runs - 1) // 2], order[starts + runs // 2]
    first = np.minimum.reduceat(origin[order], starts)

    final = np.lexsort((first, position[first], series[lower]))
    lower, upper, first, runs = lower[final], upper[final], first[final], runs[final]
    values = (measured["value"][lower] + measured["value"][upper]) / 2
    spreads, sources = measured["spread"][lower], measured["source"][lower]
    for start, stop in pairwise(_bounds([series[lower]])):
        row = measured[lower[start]]
        example, line = placed[row["origin"]]
        assert line is not None
        case_id, name, token, threads = rows.cases[row["case"]]
        metric, method = rows.metrics[row["metric"]]
        fingerprint = example.fingerprint or ""
        yield Series(
            line.series_id(case_id, metric.name, method, fingerprint),
            line,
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
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int32)


def _bounds(keys: Iterable[NDArray[np.integer]]) -> NDArray[np.intp]:
    """Where each run of equal keys starts, and where the last ends."""
    differs = np.logical_or.reduce([key[1:] != key[:-1] for key in keys])
    return np.flatnonzero(np.concatenate([[True], differs, [True]]))


def _hardware(origin: Origin) -> str:
    return ", ".join(filter(None, (origin.gpu, origin.cpu))) or origin.fingerprint or "unknown"
