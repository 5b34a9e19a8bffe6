"""What a comparison of the code with itself says about this machine."""

import math
import statistics
from collections.abc import Iterator, Sequence

from benchgate.analysis.paired import LOOKS, smallest_detectable
from benchgate.execution.pair import Pair
from benchgate.records.noise import CaseNoise

_ROUNDS = LOOKS[3]
"""About as many as the default budget gives a case that looks changed."""


def case_noise(pairs: Sequence[Pair]) -> Iterator[CaseNoise]:
    for pair in pairs:
        for comparison in pair.comparisons():
            if not comparison.gated:
                continue
            noise = detectable = None
            if comparison.ratio is not None:
                deviation = statistics.stdev(r.typical for r in pair.ratios(comparison.metric))
                noise = math.expm1(deviation)
                detectable = smallest_detectable(deviation, _ROUNDS, pair.threshold, pair.error)
            yield CaseNoise(
                comparison.case,
                comparison.metric,
                comparison.head,
                noise,
                detectable,
                comparison.verdict,
                comparison.reason,
            )
