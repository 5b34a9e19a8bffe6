"""The rounds behind a value, side by side on one scale."""

from dataclasses import dataclass

from benchgate.analysis.rounds import round_values
from benchgate.records.result import Measurement, Side
from benchgate.reports.plots import linear_position
from benchgate.reports.units import known


@dataclass(frozen=True)
class Rounds:
    sides: dict[Side, dict[int, float]]
    """Each side's values, by round."""
    numbers: list[int]
    smallest: float
    largest: float

    def position(self, value: float) -> float:
        return linear_position(value, self.smallest, self.largest)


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
