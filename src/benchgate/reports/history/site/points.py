"""A series' points, packed for the site's scripts."""

import base64
import math

import numpy as np
from numpy.typing import NDArray

from benchgate.history.records import Series

_SPREAD_STEPS = 10_000
_UNKNOWN_SPREAD = 0xFFFF
_TREND_POINTS = 60
_TREND_LEVELS = 26


def packed_points(series: Series) -> dict[str, object]:
    """Return the points as little-endian arrays in base64, a third the size of JSON numbers."""
    steps = np.minimum(np.round(np.abs(series.spreads) * _SPREAD_STEPS), _UNKNOWN_SPREAD - 1)
    return {
        # Counts need double precision. Single holds seven digits, which is more than a timing has.
        "values": packed(series.values, "<f8" if series.metric.exact else "<f4"),
        "spreads": packed(np.nan_to_num(steps, nan=_UNKNOWN_SPREAD), "<u2"),
        "reruns": [[int(i), int(series.runs[i])] for i in np.flatnonzero(series.runs > 1)],
    }


def packed(numbers: NDArray[np.float64] | NDArray[np.int32], kind: str) -> str:
    return base64.b64encode(numbers.astype(kind).tobytes()).decode()


def least_span(series: Series) -> float:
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
    span = max(high - low, abs(middle) * least_span(series)) or 1.0
    levels = np.round(((values - middle) / span + 0.5) * (_TREND_LEVELS - 1))
    return bytes(levels.astype(np.uint8) + ord("a")).decode()
