"""From samples to one value a round. Rounds, never samples, are the replicates."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence

from benchgate.records.metric import Metric
from benchgate.records.result import Measurement, Sample

CALLS_IN_A_MEAN = 100
"""Samples are averaged over at least this many calls, so that a periodic cost counts in full."""

_MAD_TO_DEVIATION = 1.4826
_TICKS = (1e-9, 1e-6, 1e-3, 1e-2, 1.0)
"""The resolutions of common clocks, in seconds."""
_MOST_TICK_RATIO = 1.9
"""Times this far apart are never put down to one tick, so that a doubling is still reported."""


def by_round(samples: Sequence[Sample]) -> dict[int, list[Sample]]:
    rounds = defaultdict(list)
    for sample in samples:
        rounds[sample.round].append(sample)
    return dict(rounds)


def mean_per_call(samples: Sequence[Sample]) -> float:
    return sum(s.value * s.loops for s in samples) / sum(s.loops for s in samples)


def round_values(samples: Sequence[Sample]) -> dict[int, float]:
    """Return each round's value: the median of the means of groups of its samples.

    The median drops bursts of noise, and the means keep costs that are paid now and then.
    """
    return {number: _median_of_means(taken) for number, taken in by_round(samples).items()}


def summarize(metric: Metric, method: str, samples: Sequence[Sample]) -> Measurement:
    values = list(round_values(samples).values())
    value = statistics.median_low(values) if metric.exact else statistics.median(values)
    spread = None
    if len(values) > 1 and value:
        spread = _MAD_TO_DEVIATION * statistics.median(abs(v - value) for v in values) / abs(value)
    return Measurement(metric, method, value, spread, len(values), tuple(samples))


def _median_of_means(samples: Sequence[Sample]) -> float:
    if len(samples) == 1:
        return samples[0].value
    kept = [sample for sample in samples if not sample.disturbed] or samples
    size = math.ceil(CALLS_IN_A_MEAN / kept[0].loops)
    groups = max(1, len(kept) // size)
    edges = [len(kept) * index // groups for index in range(groups + 1)]
    return statistics.median(mean_per_call(kept[edges[i] : edges[i + 1]]) for i in range(groups))


def is_one_tick(base: Sequence[float], head: Sequence[float]) -> bool:
    """Return whether two sides' times are constant, and are neighbouring ticks of a usual clock."""
    if len({*base}) > 1 or len({*head}) > 1:
        return False
    low, high = sorted((base[0], head[0]))
    return high < _MOST_TICK_RATIO * low and any(
        math.isclose(high - low, tick) and math.isclose(low / tick, round(low / tick))
        for tick in _TICKS
    )
