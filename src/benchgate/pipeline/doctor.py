"""What a comparison of the code with itself says about this machine."""

import math
import statistics
from collections.abc import Mapping

from benchgate.analysis.paired import LOOKS, smallest_detectable
from benchgate.execution.processes.supervisor import Supervisor
from benchgate.execution.trials.prebuilding import prebuild
from benchgate.pipeline.both_sides import BothSides, measure_both_sides
from benchgate.pipeline.expanding import expand, with_gated_counts
from benchgate.records.comparison import Comparison
from benchgate.records.environment import Environment
from benchgate.records.noise import CaseNoise
from benchgate.records.result import Side
from benchgate.records.run import Progress

_LEAST_ROUNDS = LOOKS[2]
"""Five rounds can decide a verdict, but they say little about the size of the noise."""
_ROUNDS = LOOKS[3]
"""About as many as the default budget gives a case that looks changed."""


def measure_noise(
    supervisor: Supervisor, environments: Mapping[Side, Environment], progress: Progress
) -> list[CaseNoise]:
    expansion = expand(supervisor)
    expansion = with_gated_counts(supervisor, expansion)
    list(prebuild(supervisor, expansion.cases, progress))  # What it did not build fails by itself.
    both = measure_both_sides(supervisor, environments, expansion, progress, _LEAST_ROUNDS)
    return [
        CaseNoise(c.case, c.metric, c.head, *_noise(both, c), c.verdict, c.reason)
        for c in both.comparisons()
        if c.gated
    ]


def _noise(both: BothSides, comparison: Comparison) -> tuple[float | None, float | None]:
    """Give the noise, and the smallest slowdown that can be detected through it."""
    if comparison.low is None or comparison.high is None:
        return None, None
    if comparison.metric.exact:
        noise = max(comparison.high - 1, 1 - comparison.low)
        return noise, comparison.threshold if comparison.verdict == "unchanged" else None
    pair = both.pairs[comparison.case.id]
    deviation = statistics.stdev(r.typical for r in pair.ratios(comparison.metric))
    detectable = smallest_detectable(deviation, _ROUNDS, pair.threshold, pair.error)
    return math.expm1(deviation), detectable
