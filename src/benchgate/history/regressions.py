"""Opening and closing regressions on the evidence of one paired run."""

import hashlib
import math
from collections import defaultdict
from dataclasses import replace
from typing import Literal

from benchgate.history.ledger import Debt, Ledger, bisect_command
from benchgate.history.records import Regression
from benchgate.records.comparison import Comparison
from benchgate.records.environment import Revision
from benchgate.records.run import Run

_DRIFT = 0.125
"""The share by which one slowdown's size may differ between nights, which no interval covers."""


def slowdown(comparison: Comparison) -> tuple[float, float, float] | None:
    """The interval's bounds around the estimate, as logarithms that are positive for worse."""
    if not comparison.ratio:
        return None
    sign = 1 if comparison.metric.better == "lower" else -1
    ratios = (comparison.low or comparison.ratio, comparison.ratio, comparison.high)
    least, likely, most = sorted(sign * math.log(ratio or comparison.ratio) for ratio in ratios)
    return least, likely, most


class Reckoning:
    """One paired run, held against the open regressions, some of which it may measure again."""

    def __init__(self, ledger: Ledger, run: Run, paired: Run, base: Revision, head: Revision):
        self._ledger, self._run, self._paired = ledger, run, paired
        self._base, self._head = base.commit, head.commit
        start = ledger.place(base.commit, base.committed_at) + 1
        self._since = {night.commit for night in ledger.nights[start:]} - {base.commit}
        self._closed: dict[str, Regression] = {}
        self._series = {
            (shard.attempt.target, result.case.id, found.metric.name): (
                found.method,
                shard.environments["head"].fingerprint,
            )
            for shard in (*paired.shards, *run.shards)
            for result in shard.results
            for found in result.measurements
        }

    def enter(self) -> list[Regression]:
        """Gives the regressions that it closed."""
        known: dict[tuple[str, str], list[Regression]] = defaultdict(list)
        for regression in self._ledger.regressions:
            if not regression.closed:
                known[regression.target, regression.case_id].append(regression)
        in_head = {
            (shard.attempt.target, result.case.id)
            for shard in self._paired.shards
            for result in shard.results
            if result.side == "head"
        }
        for shard in self._paired.shards:
            for comparison in shard.comparisons:
                case = shard.attempt.target, comparison.case.id
                own = [
                    found for found in known[case] if found.metric.name == comparison.metric.name
                ]
                if comparison.verdict == "removed":
                    # If head still has the case, only this metric of it was removed.
                    for regression in own if case in in_head else known[case]:
                        self._close(regression, "removed")
                elif comparison.verdict in ("regressed", "improved", "unchanged"):
                    self._weigh(shard.attempt.target, comparison, own)
        self._ledger.regressions = [self._closed.get(r.id, r) for r in self._ledger.regressions]
        return list(self._closed.values())

    def _weigh(self, target: str, comparison: Comparison, known: list[Regression]) -> None:
        if not (bounds := slowdown(comparison)):
            return
        least, likely, _ = bounds
        threshold = math.log1p(comparison.threshold)
        again = [regression for regression in known if regression.head in self._since]
        if comparison.verdict == "regressed":
            apart = self._apart(again)
            most = sum(_size(regression) + _doubt(regression) for regression in apart)
            if comparison.gated and (not again or least > most + max(threshold, _DRIFT * most)):
                since = next((r.head for r in again[::-1] if r.head != self._head), self._base)
                self._open(target, comparison, likely - sum(map(_size, apart)), since)
            return
        # Head is no slower than a commit from before these, so they are gone.
        for regression in again:
            if regression.base == self._base or regression.base in self._since:
                self._close(regression, "mended")
        if comparison.verdict == "improved":
            left = [regression for regression in known if regression.id not in self._closed]
            self._repay(left, -likely, likely - least, threshold)

    def _apart(self, regressions: list[Regression]) -> list[Regression]:
        """Without those that a later one's ratio includes, as it was measured from a kept base."""
        place = self._ledger.place
        return [
            regression
            for number, regression in enumerate(regressions, 1)
            if all(place(regression.head) <= place(later.base) for later in regressions[number:])
        ]

    def _repay(self, known: list[Regression], gain: float, doubt: float, threshold: float) -> None:
        """Set a gain against open regressions, the newest first."""
        debts = [self._ledger.debts[regression.id] for regression in known]
        # An overlapping run may have seen this gain already.
        seen = [sum(d.gains.get(commit, 0.0) for commit in self._since) for d in debts]
        gain = max(0.0, gain - max(seen, default=0.0))
        for debt in debts:
            debt.gains[self._head] = debt.gains.get(self._head, 0.0) + gain
        for regression, debt in zip(reversed(known), reversed(debts), strict=True):
            if gain <= threshold / 2:
                break
            paid = min(gain, debt.left)
            debt.left -= paid
            gain -= paid
            # What noise can account for is forgiven, but wide intervals must not forgive it all.
            if debt.left <= max(threshold, min(_doubt(regression) + doubt, _size(regression) / 4)):
                self._close(regression, "mended")

    def _open(self, target: str, comparison: Comparison, size: float, since: str) -> None:
        """Bisecting starts at ``since``; from the base, it would find a known slowdown again."""
        ledger, case, metric = self._ledger, comparison.case, comparison.metric
        assert comparison.ratio is not None
        identity = f"{self._paired.info.id} {case.id} {metric.name} {target}"
        regression = Regression(
            id=hashlib.sha256(identity.encode()).hexdigest()[:16],
            line=ledger.line,
            series_id=ledger.line.series_id(
                case.id, metric.name, *self._series.get((target, case.id, metric.name), ("", ""))
            ),
            target=target,
            case_id=case.id,
            label=case.label,
            token=case.token,
            metric=metric,
            base=self._base,
            head=self._head,
            before=comparison.base,
            after=comparison.head,
            ratio=comparison.ratio,
            low=comparison.low or comparison.ratio,
            high=comparison.high or comparison.ratio,
            run_id=self._run.info.id,
            found_at=self._run.info.started_at,
            paired_run_id=self._paired.info.id,
            bisect=bisect_command(ledger.suite_path, case.id, metric.name, since, self._head),
        )
        ledger.regressions.append(regression)
        ledger.debts[regression.id] = Debt(size)
        ledger.unannounced.append(regression.id)

    def _close(self, regression: Regression, how: Literal["mended", "removed"]) -> None:
        self._closed[regression.id] = replace(regression, closed=how, closed_by=self._head)
        self._ledger.debts.pop(regression.id, None)


def _size(regression: Regression) -> float:
    return abs(math.log(regression.ratio))


def _doubt(regression: Regression) -> float:
    return math.log(regression.high / regression.low) / 2
