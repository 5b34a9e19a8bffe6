"""How large a regression an acceptance covers."""

import math
from collections.abc import Iterator

from benchgate.records.acceptance import Acceptance
from benchgate.records.comparison import Comparison
from benchgate.records.metric import Direction
from benchgate.records.run import LOCAL_TARGET, Run, Shard

DRIFT = 0.125
"""The share by which one slowdown's size may differ between runs, beyond its interval."""
_MOST_DRIFT = 0.1


def proposals(run: Run, reason: str) -> Iterator[tuple[Comparison, Acceptance]]:
    """Yield each regression that fails the run's gate, with the entry that would accept it."""
    for shard in run.shards:
        for comparison in filter(lambda c: c.fails_gate, shard.comparisons):
            yield comparison, _entry(comparison, shard, run.info.id, reason)


def is_of_a_change(entry: Acceptance) -> bool:
    """Return whether the entry's run compared two versions of the code, not two interpreters."""
    return bool(entry.base) and entry.base != entry.head


def is_for(entry: Acceptance, case_id: str, token: str, metric: str, target: str) -> bool:
    """Return whether the entry is about this result. A local run honours any target's entry."""
    is_case = entry.id == case_id if entry.id else entry.case == token
    on_target = entry.target in ("", target) or target == LOCAL_TARGET
    return is_case and on_target and entry.metric == metric


def covers(entry: Acceptance, ratio: float | None, value: float | None, better: Direction) -> bool:
    """Return whether a result's ratio, or its value if it has none, is within the limit."""
    found, limit = (value, entry.limit_value) if ratio is None else (ratio, entry.limit)
    if found is None or limit is None:
        return False
    return found <= limit if better == "lower" else found >= limit


def _entry(comparison: Comparison, shard: Shard, run_id: str, reason: str) -> Acceptance:
    base, head = (shard.environments["base"].revision, shard.environments["head"].revision)
    ratio, target = comparison.ratio, shard.attempt.target
    factor = math.exp(_margin(comparison) * (1 if comparison.metric.better == "lower" else -1))
    return Acceptance(
        case=comparison.case.token,
        id=comparison.case.id,
        metric=comparison.metric.name,
        target="" if target == LOCAL_TARGET else target,
        ratio=None if ratio is None else _rounded(ratio),
        limit=None if ratio is None else _rounded(ratio * factor),
        limit_value=_rounded((comparison.head or 0) * factor) if ratio is None else None,
        reason=reason,
        run=run_id,
        base=base.commit[:12] if base else "",
        head=head.commit[:12] if head and not head.dirty else "",
    )


def _margin(comparison: Comparison) -> float:
    """Return, as a logarithm, by how much the same regression may read worse in another run.

    That is its drift and its uncertainty. Both are capped, so that one noisy run does not leave
    room for a second regression: 2x is accepted up to 2.18x, or with a wide interval 2.42x.
    """
    threshold = math.log1p(comparison.threshold)
    ratio, low, high = comparison.ratio, comparison.low, comparison.high
    if comparison.metric.exact or not (ratio and low and high):
        return threshold
    drift = min(DRIFT * abs(math.log(ratio)), _MOST_DRIFT)
    return max(threshold, drift) + min(math.log(high / low) / 2, threshold + drift)


def _rounded(number: float) -> float:
    return float(f"{number:.5g}")
