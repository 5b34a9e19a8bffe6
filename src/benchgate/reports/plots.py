"""Where the marks of a plot go, as percentages of its width."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median

from benchgate.analysis.rounds import round_values
from benchgate.records.comparison import Comparison
from benchgate.records.result import Measurement, Side
from benchgate.records.suite import Suite
from benchgate.reports.speedups import Speedups
from benchgate.reports.units import known

_PLOTTED_ROWS = 200
_MARGIN = 3.0


@dataclass(frozen=True)
class IntervalPlot:
    band: tuple[float, float]
    interval: tuple[float, float] | None
    estimate: float | None
    """None if the ratio is off the axis, where a dot at the edge would show a wrong one."""
    beyond_left: bool
    beyond_right: bool


@dataclass(frozen=True)
class RatioAxis:
    """A logarithmic axis centred on 1, so that twice as slow mirrors twice as fast."""

    largest: float

    @classmethod
    def covering(cls, comparisons: Iterable[Comparison]) -> "RatioAxis":
        """Return an axis that shows these intervals, out to about ten thresholds.

        With no such limit, one large change would shrink every threshold's band to nothing.
        """
        compared = [c for c in comparisons if known(c.ratio)]
        bands = [math.log1p(c.threshold) for c in compared if c.threshold > 0]
        bands = bands or [math.log1p(Suite.threshold)]
        reaches = [
            abs(math.log(value))
            for c in compared
            for value in (c.low, c.ratio, c.high)
            if known(value) and value > 0
        ]
        reach = min(1.1 * max(reaches, default=0.0), 10 * median(bands))
        return cls(math.exp(max(reach, 2 * max(bands))))

    def position(self, ratio: float) -> float:
        inside = min(max(ratio, 1 / self.largest), self.largest)
        return _percent((1 + math.log(inside) / math.log(self.largest)) / 2)

    def plot(self, c: Comparison) -> IntervalPlot | None:
        if not known(c.ratio):
            return None
        ends = [end for end in (c.low, c.high) if end is not None and not math.isnan(end)]
        return IntervalPlot(
            band=(self.position(1 - c.threshold), self.position(1 + c.threshold)),
            interval=(self.position(ends[0]), self.position(ends[1])) if len(ends) == 2 else None,
            estimate=self.position(c.ratio)
            if 1 / self.largest <= c.ratio <= self.largest
            else None,
            beyond_left=min([c.ratio, *ends]) < 1 / self.largest,
            beyond_right=max([c.ratio, *ends]) > self.largest,
        )


def _percent(fraction: float) -> float:
    return round(_MARGIN + fraction * (100 - 2 * _MARGIN), 2)


@dataclass(frozen=True)
class Rounds:
    """The rounds behind a value, with both sides on one scale."""

    sides: dict[Side, dict[int, float]]
    """Each side's values, by round."""
    numbers: list[int]
    smallest: float
    largest: float

    def position(self, value: float) -> float:
        span = self.largest - self.smallest
        return _percent((value - self.smallest) / span if span > 0 else 0.5)


def rounds_of(measurements: dict[Side, Measurement]) -> Rounds | None:
    sides = {
        side: round_values([sample for sample in measurement.samples if known(sample.value)])
        for side, measurement in sorted(measurements.items())
    }
    values = [value for found in sides.values() for value in found.values()]
    if not values:
        return None
    numbers = sorted({number for found in sides.values() for number in found})
    return Rounds(sides, numbers, min(values), max(values))


@dataclass(frozen=True)
class SpeedupPlot:
    """Places are in percent, on a logarithmic axis."""

    ticks: dict[str, float]
    one: float
    columns: list[str]
    rows: dict[str, list[tuple[int, float, float, float]]]
    """By row, a point for each implementation: its index, and its low, middle and high places."""


def speedup_plot(found: Speedups) -> SpeedupPlot:
    points = {
        row: [
            (number, *(each.interval or (each.speedup,) * 2), each.speedup)
            for number, column in enumerate(found.columns.values())
            if (each := column.get(row)) and each.speedup
        ]
        for row in [*found.seconds][:_PLOTTED_ROWS]
    }
    powers = [0.0, *(math.log2(point[3]) for row in points.values() for point in row)]
    least, most = math.floor(min(powers) - 0.2), math.ceil(max(powers) + 0.2)

    def place(ratio: float) -> float:
        return round(100 * min(max((math.log2(ratio) - least) / (most - least), 0), 1), 2)

    steps = range(least, most + 1, 1 + (most - least) // 8)
    return SpeedupPlot(
        {f"{2.0**power:g}×": place(2.0**power) for power in steps},
        place(1),
        [*found.columns],
        {
            row: [(n, place(low), place(value), place(high)) for n, low, high, value in own]
            for row, own in points.items()
        },
    )
