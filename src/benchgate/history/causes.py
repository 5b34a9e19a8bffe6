"""What the nightly paired runs say of a step: is it in the code, or not?"""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from benchgate.history.ledger import Pairing
from benchgate.history.lines import Positions
from benchgate.history.records import Series, SeriesChange
from benchgate.history.steps import BENCHMARK_SOURCE
from benchgate.store.filters import Filter
from benchgate.store.location import Store
from benchgate.store.scan import scan

_KEY = ["run_id", "case_id", "metric", "method", "fingerprint"]
_OUTCOME = ["verdict", "ratio", "low", "high"]
_NEAR = 2
"""Commits by which noise may have put a step beside its true place."""


@dataclass(frozen=True)
class _Outcome:
    pairing: Pairing
    verdict: str
    ratio: float
    low: float
    high: float


def explain_steps(
    store: Store,
    line: Sequence[Series],
    pairings: Sequence[Pairing],
    at: Positions,
    unread: set[str],
) -> list[Series]:
    """The series of one line, with a cause for each change that has a known one."""
    pairings = [pairing for pairing in pairings if pairing.base in at and pairing.head in at]
    across: dict[tuple[str | None, str | None], list[Pairing]] = {}
    needed: dict[tuple[str, ...], Pairing] = {}
    for series in line:
        for change in series.changes:
            if (span := (change.base, change.head)) not in across:
                across[span] = [p for p in pairings if _overlap(p, change, at, _NEAR)]
            needed |= {(pairing.run_id, *_measured(series)): pairing for pairing in across[span]}
    outcomes = _read_outcomes(store, needed, unread)

    def explain(series: Series, change: SeriesChange) -> SeriesChange:
        others = [other for other in series.changes if other is not change]
        # A run that spans two steps cannot say which of them it saw, and opposite steps cancel.
        relevant = [
            outcome
            for outcome in outcomes[_measured(series)]
            if _overlap(outcome.pairing, change, at, _NEAR)
            and not any(_overlap(outcome.pairing, other, at) for other in others)
        ]
        return _explained(change, relevant, at)

    return [replace(s, changes=tuple(explain(s, change) for change in s.changes)) for s in line]


def _explained(change: SeriesChange, outcomes: Sequence[_Outcome], at: Positions) -> SeriesChange:
    if change.base is None or change.head is None or not change.ratio or change.ratio < 0:
        return change
    step = math.log(change.ratio)

    def share(ratio: float) -> float:
        return math.log(ratio) / step

    moves = [outcome for outcome in outcomes if outcome.verdict in ("regressed", "improved")]
    for outcome in moves:
        # A slowdown that was reverted before the step, or the revert of a later gain, is not it.
        undone = sum(
            min(share(other.ratio), 0)
            for other in moves
            if at[outcome.pairing.head] < at[other.pairing.head] <= at[change.head]
            or at[change.base] <= at[other.pairing.base] < at[outcome.pairing.base]
        )
        if share(outcome.ratio) + undone >= 0.5:
            base, head = outcome.pairing.base, outcome.pairing.head
            if _overlap(outcome.pairing, change, at):
                base = max(base, change.base, key=at.__getitem__)
                head = min(head, change.head, key=at.__getitem__)
            return replace(change, cause="code", base=base, head=head)

    # The code is cleared only by decided runs that cover the whole range, and that together rule
    # out half of the step: `unchanged` alone says nothing of a step below the threshold.
    cleared, most = at[change.base], 0.0
    for outcome in sorted(outcomes, key=lambda outcome: at[outcome.pairing.base]):
        decided = outcome.verdict in ("unchanged", "regressed", "improved")
        reaches = at[outcome.pairing.base] <= cleared < at[outcome.pairing.head]
        if decided and reaches and cleared < at[change.head]:
            cleared = at[outcome.pairing.head]
            most += max(share(outcome.low), share(outcome.high))
    if cleared < at[change.head] or most >= 0.5:
        return change
    edited = any(move.what == BENCHMARK_SOURCE for move in change.moved)
    return replace(change, cause="benchmark" if edited else "environment")


def _overlap(pairing: Pairing, change: SeriesChange, at: Positions, slack: int = 0) -> bool:
    if change.base is None or change.head is None or change.base == change.head:
        return False
    start, stop = at[change.base] - slack, at[change.head] + slack
    return max(at[pairing.base], start) < min(at[pairing.head], stop)


def _measured(series: Series) -> tuple[str, ...]:
    return series.case_id, series.metric.name, series.method, series.fingerprint


def _read_outcomes(
    store: Store, needed: dict[tuple[str, ...], Pairing], unread: set[str]
) -> dict[tuple[str, ...], list[_Outcome]]:
    outcomes: dict[tuple[str, ...], list[_Outcome]] = defaultdict(list)
    if not needed:
        return outcomes
    among: dict[str, Collection[str]] = {"mode": ["pr"], "side": ["head"]}
    among |= {"run_id": {key[0] for key in needed}, "case_id": {key[1] for key in needed}}
    keys = pa.array(["\0".join(key) for key in needed])
    for table in scan(store, Filter(among), [*_KEY, *_OUTCOME], unread):
        joined = pc.binary_join_element_wise(*(table[n].cast(pa.string()) for n in _KEY), "\0")
        for row in table.filter(pc.is_in(joined, keys)).to_pylist():
            key = tuple(row[name] for name in _KEY)
            if all((row[name] or 0) > 0 for name in ("ratio", "low", "high")):
                outcomes[key[1:]].append(_Outcome(needed[key], *(row[name] for name in _OUTCOME)))
    return outcomes
