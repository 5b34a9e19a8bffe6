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
        self._since = {night.commit for night in ledger.nights[start:]}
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
        for shard in self._paired.shards:
            for comparison in shard.comparisons:
                own = known[shard.attempt.target, comparison.case.id]
                if comparison.verdict == "removed":
                    for regression in own:
                        self._close(regression, "removed")
                elif comparison.verdict in ("regressed", "improved", "unchanged"):
                    own = [found for found in own if found.metric.name == comparison.metric.name]
                    self._weigh(shard.attempt.target, comparison, own)
        self._ledger.regressions = [self._closed.get(r.id, r) for r in self._ledger.regressions]
        return list(self._closed.values())

    def _weigh(self, target: str, comparison: Comparison, known: list[Regression]) -> None:
        if not (bounds := slowdown(comparison)):
            return
        least = bounds[0]
        threshold = math.log1p(comparison.threshold)
        debts = self._ledger.debts
        again = [regression for regression in known if regression.head in self._since]
        if comparison.verdict == "regressed":
            explained = sum(max(abs(math.log(r.low)), abs(math.log(r.high))) for r in again)
            if comparison.gated and (not again or least > explained + threshold):
                self._open(target, comparison, least - explained)
            return
        # Head is no slower than a commit from before these, so they are gone.
        for regression in again:
            if regression.base == self._base or regression.base in self._since:
                self._close(regression, "mended")
        if comparison.verdict == "improved":
            gain = -least
            for regression in reversed(known):
                # A gain that an overlapping run has counted must not be counted twice.
                if regression.id not in debts or debts[regression.id].as_of in self._since:
                    continue
                left = debts[regression.id].least - gain
                if left > threshold:
                    debts[regression.id] = Debt(left, self._head)
                    break
                gain -= abs(math.log(regression.ratio))
                self._close(regression, "mended")
                if gain <= threshold:
                    break

    def _open(self, target: str, comparison: Comparison, least: float) -> None:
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
            bisect=bisect_command(ledger.suite_path, case.id, metric.name, self._base, self._head),
        )
        ledger.regressions.append(regression)
        ledger.debts[regression.id] = Debt(least, self._head)
        ledger.unannounced.append(regression.id)

    def _close(self, regression: Regression, how: Literal["mended", "removed"]) -> None:
        self._closed[regression.id] = replace(regression, closed=how, closed_by=self._head)
        self._ledger.debts.pop(regression.id, None)
