"""Finding the steps in a series.

Candidates come from the best piecewise-constant fit under a squared loss that is capped, so that a
far outlier weighs no more than a near one. The fit is found by dynamic programming over a grid of
levels. A candidate is kept if a t-test between its two sides passes at a level that allows for
every place where it could have been.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.special import stdtrit

Floats = NDArray[np.float64]

_CAP = 2.5
"""Standard deviations from a level beyond which a point is simply an outlier."""
_PENALTY = 2.2 * _CAP**2
"""What a step costs: more than two outliers, so a level needs three points at an end."""
_SHORTEST = 3
_ERROR = 0.01
"""The chance of a false step in a whole series, at most. It is divided among all positions."""
_PLAUSIBLE = 6.0
"""How much worse than the best a step's position may fit: 6 makes it a twentieth as likely."""
_MOST_LEVELS = 256
_WINDOW = 9
_NOISIER = 2.5
"""A stretch with this many times the series' noise is judged by its own."""


@dataclass(frozen=True)
class Change:
    index: int
    """The first point after the step."""
    before: float
    after: float
    """With ``before``, the medians of the levels on each side."""
    earliest: int
    latest: int
    """With ``earliest``, the bounds of where noise allows ``index`` to be."""


def find_changes(values: Iterable[float | None]) -> list[Change]:
    """Return the steps up and down in ``values``, in order. None, NaN and infinities are gaps."""
    given = np.asarray(values if isinstance(values, np.ndarray) else list(values), dtype=float)
    if given.ndim != 1:
        raise ValueError(f"values must be one series, and these have the shape {given.shape}")
    places = np.flatnonzero(np.isfinite(given))
    measured = given[places]
    if len(measured) < 2 * _SHORTEST or measured.min() == measured.max():
        return []
    points = _standardized(measured)
    scales = _scales(points)
    cuts = _significant(points, scales, _best_fit(points, scales))
    changes = []
    for left in range(len(cuts) - 2):
        start, stop = cuts[left], cuts[left + 2]
        cut, earliest, latest = _locate(points, start, cuts[left + 1], stop)
        cuts[left + 1] = cut
        before, after = _median(measured[start:cut]), _median(measured[cut:stop])
        changes.append(
            Change(int(places[cut]), before, after, int(places[earliest]), int(places[latest]))
        )
    return changes


def _standardized(values: Floats) -> Floats:
    """Return the values in units of their noise, using logarithms if it is a small fraction."""
    if values.min() > 0 and (noise := _noise(logs := np.log(values))) < 0.15:
        return np.asarray((logs - logs[0]) / max(noise, 1e-9))
    scaled: Floats = values / np.abs(values).max()
    return scaled / max(_noise(scaled), 1e-9 * (_median(np.abs(scaled)) or 1), 1e-100)


def _noise(values: Floats) -> float:
    """Estimate the standard deviation from differences of near points, which steps hardly move."""
    lags = range(1, min(4, max(1, len(values) // 12)) + 1)
    gaps = np.sort(np.concatenate([np.abs(values[lag:] - values[:-lag]) for lag in lags]))
    # Use the upper quartile where the median is zero, as it is for coarsely rounded values.
    rough = gaps[len(gaps) // 2] / 0.6745 or gaps[(len(gaps) - 1) * 3 // 4] / 1.15
    return math.sqrt(np.mean(gaps[gaps <= 3 * rough] ** 2) / 2)


def _scales(points: Floats) -> Floats:
    """Return the noise at each point: 1, or more inside a much noisier stretch.

    Judged by the rest of the series, such a stretch would be all outliers.
    """
    gaps = np.pad(np.abs(np.diff(points)), (_WINDOW // 2, _WINDOW // 2 + 1), "reflect")
    near = sliding_window_view(np.pad(points, _WINDOW // 2, "reflect"), _WINDOW)
    # Take the lesser of two estimates: outliers inflate one, a step the other, and noise both.
    by_gaps = np.median(sliding_window_view(gaps, _WINDOW), axis=1) / math.sqrt(2)
    by_spread = np.median(np.abs(near - np.median(near, axis=1, keepdims=True)), axis=1)
    local = np.minimum(by_gaps, by_spread) / 0.6745
    return np.where(local > _NOISIER, local, 1.0)


def _best_fit(points: Floats, scales: Floats) -> list[int]:
    """Return the index at which each level of the best fit starts, and then the length."""
    width = 0.25
    while len(levels := np.unique(np.round(points / width)) * width) > _MOST_LEVELS:
        width *= 2
    # Take the noise as at least the grid's width, or a coarse grid would make all points outliers.
    costs = _loss((points[:, None] - levels) / np.maximum(scales, width)[:, None])
    for previous, row in pairwise(costs):
        row += np.minimum(previous, previous[previous.argmin()] + _PENALTY)
    # Each row now has the cost of the best fit up to its point, ending at each level.
    stepped = costs > costs.min(axis=1, keepdims=True) + _PENALTY
    cuts = [len(points)]
    while cuts[-1]:
        last = cuts[-1] - 1
        earlier = np.flatnonzero(stepped[:last, costs[last].argmin()])
        cuts.append(int(earlier[-1]) + 1 if len(earlier) else 0)
    return cuts[::-1]


def _significant(points: Floats, scales: Floats, cuts: list[int]) -> list[int]:
    """Drop the weakest cut until all that are left pass their t-test, and return those."""

    def strength(number: int) -> float:
        start, cut, stop = cuts[number : number + 3]
        sides = slice(start, cut), slice(cut, stop)
        # Count at least a noisy side's own error, which pooling with a long quiet side would hide.
        floor = math.hypot(*(np.linalg.norm(s[s > 1]) / len(s) for s in (scales[i] for i in sides)))
        return _strength(points[sides[0]], points[sides[1]], floor, _ERROR / len(points))

    strengths = [strength(number) for number in range(len(cuts) - 2)]
    while strengths and min(strengths) < 1:
        weakest = strengths.index(min(strengths))
        del strengths[weakest], cuts[weakest + 1]
        for number in {weakest - 1, weakest}.intersection(range(len(strengths))):
            strengths[number] = strength(number)
    return cuts


def _strength(left: Floats, right: Floats, floor: float, error: float) -> float:
    """Return a t statistic on winsorized points, as a multiple of the value that it must reach."""
    if min(len(left), len(right)) < _SHORTEST:
        return 0.0
    centers = _median(left), _median(right)
    residuals = left - centers[0], right - centers[1]
    sizes = np.sort(np.abs(np.concatenate(residuals)))
    # Clip no more than 15% of the points. Common far points, as with two modes, are noise.
    limit = max(_CAP, sizes[(len(sizes) - 1) * 85 // 100])
    first, second = (np.clip(side, -limit, limit) for side in residuals)
    freedom = len(sizes) - 2
    variance = (first.var() * len(first) + second.var() * len(second)) / freedom
    step = abs(centers[1] + second.mean() - centers[0] - first.mean())
    standard_error = math.sqrt(max(variance, 0.25) * (1 / len(first) + 1 / len(second)))
    return float(step / max(standard_error, floor) / -stdtrit(freedom, error / 2))


def _locate(points: Floats, start: int, cut: int, stop: int) -> tuple[int, int, int]:
    """Return a cut's best index between its neighbours, and the first and last plausible ones."""
    span = points[start:stop]
    before, after = _median(points[start:cut]), _median(points[cut:stop])
    costs = np.cumsum(_surprise(span - before) - _surprise(span - after))[:-1]
    plausible = np.flatnonzero(costs <= costs.min() + _PLAUSIBLE) + start + 1
    return int(costs.argmin()) + start + 1, int(plausible[0]), int(plausible[-1])


def _loss(residuals: Floats) -> Floats:
    return np.minimum(np.abs(residuals), _CAP) ** 2


def _surprise(residuals: Floats) -> Floats:
    """Return twice the negative log-likelihood under Student's t with 4 degrees of freedom."""
    return 5 * np.log1p(residuals**2 / 4)


def _median(values: Floats) -> float:
    """Return the median. np.median takes five times as long, over thousands of series."""
    ordered = np.sort(values)
    return float(ordered[len(values) // 2] / 2 + ordered[(len(values) - 1) // 2] / 2)
