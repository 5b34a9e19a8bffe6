"""The verdict on a count, which repeats, and so needs no statistics."""

import math
import re
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from benchgate.analysis.gate import judge_ratio
from benchgate.analysis.rounds import round_values
from benchgate.records.comparison import FunctionChange, Verdict
from benchgate.records.metric import ALLOCATOR_INSTRUCTIONS, CALL_COUNTS
from benchgate.records.reasons import Reason
from benchgate.records.result import Measurement

_MOST_FUNCTIONS = 12
_LEAST_SHARE = 0.01
"""A function is listed if it moved by more than this share of the whole change."""


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    reason: str
    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    """With ``low``, the range of the ratio over every pairing of the sides' processes."""


def judge_exact(base: Measurement, head: Measurement, threshold: float, gated: bool) -> Ruling:
    if base.method != head.method:
        return Ruling("inconclusive", Reason.COUNTERS_DIFFER(base=base.method, head=head.method))
    before, after = (list(round_values(side.samples).values()) for side in (base, head))
    ruling = judge_counts(before, after, threshold, head.metric in CALL_COUNTS.values())
    moved = ruling.verdict in ("regressed", "improved")
    if moved and head.metric == ALLOCATOR_INSTRUCTIONS and not gated:
        # Call it inconclusive: any edit lays the heap out anew, and that alone moves this count.
        return replace(ruling, verdict="inconclusive", reason=Reason.HEAP_LAYOUT())
    return ruling


def judge_counts(
    base: Sequence[float], head: Sequence[float], threshold: float, may_be_zero: bool = False
) -> Ruling:
    """Judge two sides by the count from each of their processes. Fewer are better."""
    if min(len(base), len(head)) < 2:
        return Ruling("inconclusive", Reason.ONE_COUNT())
    if not any((*base, *head)):
        return Ruling("unchanged", Reason.COUNTS_ZERO(), 1.0, 1.0, 1.0)
    if may_be_zero and ((not any(base) and all(head)) or (all(base) and not any(head))):
        return Ruling("regressed" if any(head) else "improved", Reason.ZERO_ON_ONE_SIDE())
    if not all(0 < count < math.inf for count in (*base, *head)):
        return Ruling("inconclusive", Reason.OUT_OF_RANGE(what="count"))
    ratio = statistics.median_low(head) / statistics.median_low(base)
    low, high = min(head) / max(base), max(head) / min(base)
    disagreement = max(max(side) / min(side) - 1 for side in (base, head))
    verdict, reason = judge_ratio(ratio, (low, high), (low, high), threshold, "lower", digits=2)
    if disagreement > threshold / 2:
        verdict = "inconclusive"
        reason = Reason.COUNTS_DISAGREE(spread=disagreement, threshold=100 * threshold)
    return Ruling(verdict, reason, ratio, low, high)


def moved_functions(
    base: Mapping[str, float], head: Mapping[str, float]
) -> tuple[FunctionChange, ...]:
    """Return the functions whose counts moved most, either way, the largest first."""
    base, head = _by_short_name(base), _by_short_name(head)
    least = _LEAST_SHARE * abs(sum(head.values()) - sum(base.values()))
    changes = [
        FunctionChange(name, base.get(name, 0), head.get(name, 0)) for name in {*base, *head}
    ]
    changes.sort(key=lambda change: (-abs(change.head - change.base), change.name))
    return tuple(c for c in changes[:_MOST_FUNCTIONS] if abs(c.head - c.base) > least)


def _by_short_name(functions: Mapping[str, float]) -> dict[str, float]:
    merged: dict[str, float] = defaultdict(float)
    for symbol, instructions in functions.items():
        merged[short_name(symbol)] += instructions
    return merged


_ARGUMENTS = re.compile(r"\([^()]*\)(?: const\b)?")
_SCOPES = re.compile(r"::\{lambda#\d+\}(?:::operator\b)?| \[clone [^]]*\]")
_CALLBACK = re.compile(r"void c10::function_ref<[^<>]*>::callback_fn<(.*?) ?>")
"""Matches the wrapper that every loop of a TensorIterator is called through."""


def short_name(symbol: str) -> str:
    """Shorten a C++ symbol, which in torch can run to thousands of characters.

    Overloads and a function's lambdas get one name, so that renumbering them moves nothing.
    """
    name, found = symbol.replace("(anonymous namespace)::", ""), 1
    if name.startswith("("):  # Code that has no symbol.
        return name
    while found:
        name, found = _ARGUMENTS.subn("", name)
    name = _SCOPES.sub("", name)
    return inner[1] if (inner := _CALLBACK.fullmatch(name)) else name
