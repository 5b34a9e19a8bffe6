"""What a comparison of the code with itself says about this machine."""

import math
import statistics
from collections.abc import Mapping

from benchgate.analysis.paired import smallest_detectable
from benchgate.execution.processes.supervisor import Supervisor
from benchgate.pipeline.expanding import expand
from benchgate.pipeline.measuring import Measured, run_trials
from benchgate.records.comparison import CaseNoise, Comparison
from benchgate.records.environment import Environment
from benchgate.records.result import Side
from benchgate.records.run import Progress

_LEAST_ROUNDS = 12
"""The rounds that every case gets. Four can decide a verdict, but say little of the noise."""
_ROUNDS = 18
"""The rounds assumed for "detectable": about what the default budget gives a changed case."""


def measure_noise(
    supervisor: Supervisor, environments: Mapping[Side, Environment], progress: Progress
) -> list[CaseNoise]:
    measured = run_trials(supervisor, environments, expand(supervisor), progress, _LEAST_ROUNDS)
    return [
        CaseNoise(c.case, c.metric, c.head, *_noise(measured, c), c.verdict, c.reason)
        for c in measured.comparisons()
        if c.gated
    ]


def _noise(measured: Measured, comparison: Comparison) -> tuple[float | None, float | None]:
    """Return the noise, and the smallest slowdown that can be detected through it."""
    if comparison.low is None or comparison.high is None:
        return None, None
    if comparison.metric.exact:
        noise = max(comparison.high - 1, 1 - comparison.low)
        return noise, comparison.threshold if comparison.verdict == "unchanged" else None
    pair = measured.pairs[comparison.case.id]
    deviation = statistics.stdev(r.typical for r in pair.ratios(comparison.metric))
    detectable = smallest_detectable(deviation, _ROUNDS, pair.threshold, pair.error_rate)
    return math.expm1(deviation), detectable
