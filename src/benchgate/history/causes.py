"""Using paired runs to tell whether a change in a series came from the code."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from benchgate.history.branches import Positions
from benchgate.history.records import Series, SeriesChange
from benchgate.history.renames import ids_of
from benchgate.history.series import BENCHMARK_SOURCE
from benchgate.history.state import PairedRun
from benchgate.records.metric import method_alone
from benchgate.store.filters import Filter
from benchgate.store.location import Store
from benchgate.store.scan import scan

_KEY = ["run_id", "case_id", "metric", "method", "fingerprint"]
_OUTCOME = ["verdict", "ratio", "low", "high"]
_NEAR = 2
"""By how many commits noise may have moved a step from where it really happened."""


@dataclass(frozen=True)
class _Outcome:
    """What one paired run found for one series."""

    paired: PairedRun
    verdict: str
    ratio: float
    low: float
    high: float


def explain_steps(
    store: Store,
    branch_series: Sequence[Series],
    paired_runs: Sequence[PairedRun],
    position: Positions,
    renamed: Mapping[str, str],
    unread: set[str],
) -> list[Series]:
    """Return one branch's series, with the cause filled in for each change where it is known."""
    paired_runs = [p for p in paired_runs if p.base in position and p.head in position]
    across: dict[tuple[str | None, str | None], list[PairedRun]] = {}
    needed: dict[tuple[str, ...], PairedRun] = {}
    for series in branch_series:
        for change in series.changes:
            if (span := (change.base, change.head)) not in across:
                across[span] = [p for p in paired_runs if _overlap(p, change, position, _NEAR)]
            needed |= {(paired.run_id, *_series_key(series)): paired for paired in across[span]}
    outcomes = _read_outcomes(store, needed, renamed, unread)

    def explain(series: Series, change: SeriesChange) -> SeriesChange:
        others = [other for other in series.changes if other is not change]
        # Use the runs near this step that span no other: they could not say which one they saw.
        relevant = [
            outcome
            for outcome in outcomes[_series_key(series)]
            if _overlap(outcome.paired, change, position, _NEAR)
            and not any(_overlap(outcome.paired, other, position) for other in others)
        ]
        return _explained(change, relevant, position)

    return [
        replace(s, changes=tuple(explain(s, change) for change in s.changes)) for s in branch_series
    ]


def _explained(
    change: SeriesChange, outcomes: Sequence[_Outcome], position: Positions
) -> SeriesChange:
    """Return the change with the cause that ``outcomes`` show, or as it is if they show none."""
    if change.base is None or change.head is None or not change.ratio or change.ratio < 0:
        return change
    step = math.log(change.ratio)

    def share(ratio: float) -> float:
        """Return the fraction of the step that a ratio explains; negative if it is opposite."""
        return math.log(ratio) / step

    # Blame the code if a paired run found at least half of the step.
    moves = [outcome for outcome in outcomes if outcome.verdict in ("regressed", "improved")]
    for outcome in moves:
        # Subtract opposite changes between this run and the step, such as a revert.
        undone = sum(
            min(share(other.ratio), 0)
            for other in moves
            if position[outcome.paired.head] < position[other.paired.head] <= position[change.head]
            or position[change.base] <= position[other.paired.base] < position[outcome.paired.base]
        )
        if share(outcome.ratio) + undone >= 0.5:
            base, head = outcome.paired.base, outcome.paired.head
            if _overlap(outcome.paired, change, position):
                base = max(base, change.base, key=position.__getitem__)
                head = min(head, change.head, key=position.__getitem__)
            return replace(change, cause="code", base=base, head=head)

    # Blame something else only if decided runs cover the whole range, and their intervals together
    # rule out half of the step. `unchanged` alone says nothing of a step below the threshold.
    cleared, most = position[change.base], 0.0
    for outcome in sorted(outcomes, key=lambda outcome: position[outcome.paired.base]):
        decided = outcome.verdict in ("unchanged", "regressed", "improved")
        reaches = position[outcome.paired.base] <= cleared < position[outcome.paired.head]
        if decided and reaches and cleared < position[change.head]:
            cleared = position[outcome.paired.head]
            most += max(share(outcome.low), share(outcome.high))
    if cleared < position[change.head] or most >= 0.5:
        return change
    edited = any(move.what == BENCHMARK_SOURCE for move in change.moved)
    return replace(change, cause="benchmark" if edited else "environment")


def _overlap(paired: PairedRun, change: SeriesChange, position: Positions, slack: int = 0) -> bool:
    """Return whether the run spans part of the change's range, widened by ``slack`` commits."""
    if change.base is None or change.head is None or change.base == change.head:
        return False
    start, stop = position[change.base] - slack, position[change.head] + slack
    return max(position[paired.base], start) < min(position[paired.head], stop)


def _series_key(series: Series) -> tuple[str, ...]:
    return series.case_id, series.metric.name, series.method, series.fingerprint


def _read_outcomes(
    store: Store,
    needed: dict[tuple[str, ...], PairedRun],
    renamed: Mapping[str, str],
    unread: set[str],
) -> dict[tuple[str, ...], list[_Outcome]]:
    """Read the outcomes that ``needed`` names by run id and series key; group them by the key."""
    outcomes: dict[tuple[str, ...], list[_Outcome]] = defaultdict(list)
    if not needed:
        return outcomes
    among: dict[str, Collection[str]] = {"mode": ["pr"], "side": ["head"]}
    ids = ids_of(renamed)
    stored = [(run, i, *rest) for run, case, *rest in needed for i in ids(case)]
    among |= {"run_id": {key[0] for key in stored}, "case_id": {key[1] for key in stored}}
    # Filter without the method, as a paired run names its own way of measuring.
    keys = pa.array(["\0".join((*key[:3], key[4])) for key in stored])
    columns = [name for name in _KEY if name != "method"]
    for table in scan(store, Filter(among), [*_KEY, *_OUTCOME], unread):
        joined = pc.binary_join_element_wise(*(table[n].cast(pa.string()) for n in columns), "\0")
        for row in table.filter(pc.is_in(joined, keys)).to_pylist():
            row["method"] = method_alone(row["method"] or "")
            row["case_id"] = renamed.get(row["case_id"], row["case_id"])
            key = tuple(row[name] for name in _KEY)
            if key in needed and all((row[name] or 0) > 0 for name in ("ratio", "low", "high")):
                outcomes[key[1:]].append(_Outcome(needed[key], *(row[name] for name in _OUTCOME)))
    return outcomes
