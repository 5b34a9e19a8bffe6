"""The rounds behind a value, side by side, for the page."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean, median

from benchgate.records.result import Measurement, Side
from benchgate.reports.plots import linear_position
from benchgate.reports.units import known


@dataclass(frozen=True)
class Round:
    median: float
    mean: float
    """Shows a cost paid now and then, which the median hides."""
    position: float


@dataclass(frozen=True)
class Rounds:
    sides: dict[Side, dict[int, Round]]
    numbers: list[int]
    smallest: float
    largest: float


def rounds_of(measurements: dict[Side, Measurement]) -> Rounds | None:
    samples: dict[tuple[Side, int], list[float]] = defaultdict(list)
    for side, measurement in sorted(measurements.items()):
        for sample in measurement.samples:
            if known(sample.value):
                samples[side, sample.round].append(sample.value)
    if not samples:
        return None
    medians = {key: median(values) for key, values in samples.items()}
    smallest, largest = min(medians.values()), max(medians.values())
    sides: dict[Side, dict[int, Round]] = {}
    for (side, number), middle in medians.items():
        values = samples[side, number]
        # A lone count stays an integer, which a float would round.
        mean = fmean(values) if len(values) > 1 else middle
        position = linear_position(middle, smallest, largest)
        sides.setdefault(side, {})[number] = Round(middle, mean, position)
    return Rounds(sides, sorted({number for _, number in samples}), smallest, largest)
