"""Opening and closing regressions on the evidence of one paired run."""

import hashlib
import math
from collections import defaultdict
from dataclasses import replace

from benchgate.analysis.acceptance import DRIFT, covers, is_for
from benchgate.history.records import Closing, Regression
from benchgate.history.state import NightlyState, Remainder, bisect_command
from benchgate.records.acceptance import Acceptance
from benchgate.records.comparison import Comparison
from benchgate.records.environment import Revision
from benchgate.records.metric import method_alone
from benchgate.records.run import Run

_SUSPECT_RATIO = 1.1
"""An estimate this much worse looks slower even if its interval includes no change."""
MOST_LINES = 3
"""How many of the lines behind a regression are stored with it."""


def slowdown(comparison: Comparison) -> tuple[float, float, float] | None:
    """Return the least, likely and most slowdown, as logarithms. They are negative for a gain."""
    if not comparison.ratio:
        return None
    sign = 1 if comparison.metric.better == "lower" else -1
    ratios = (comparison.low or comparison.ratio, comparison.ratio, comparison.high)
    least, likely, most = sorted(sign * math.log(ratio or comparison.ratio) for ratio in ratios)
    return least, likely, most


def looks_slower(comparison: Comparison) -> bool:
    """Return whether a gated, inconclusive comparison may hide a regression.

    It may if it has no estimate, or if that is past the threshold and is either large or has an
    interval that excludes 1.
    """
    if not comparison.gated or comparison.verdict != "inconclusive":
        return False
    if not (bounds := slowdown(comparison)):
        return True
    least, likely, _ = bounds
    past_threshold = likely > math.log1p(comparison.threshold)
    return past_threshold and (least > 0 or likely > math.log(_SUSPECT_RATIO))


class RegressionUpdate:
    """Applies one paired run to the nightly state: opens new regressions, and closes mended ones.

    A run whose base was kept from an earlier night spans several nights, so it measures their
    regressions and improvements again. None of those may count twice. Sizes are logarithms of
    ratios, so that slowdowns add.
    """

    def __init__(self, state: NightlyState, run: Run, paired: Run, base: Revision, head: Revision):
        self._state, self._run, self._paired = state, run, paired
        self._base, self._head = base.commit, head.commit
        start = state.night_index(base.commit, base.committed_at) + 1
        # The commits of the nights that the paired run spans.
        self._spanned = {night.commit for night in state.nights[start:]} - {base.commit}
        self._closed: dict[str, Regression] = {}
        self._explanations = {
            (shard.attempt.target, each.case_id): each
            for shard in paired.shards
            for each in shard.explanations
        }
        self._method_and_fingerprint = {
            (shard.attempt.target, result.case.id, found.metric.name): (
                method_alone(found.method),
                shard.environments["head"].fingerprint,
            )
            for shard in (*paired.shards, *run.shards)
            for result in shard.results
            for found in result.measurements
        }

    def apply(self) -> list[Regression]:
        """Update the state, and return the regressions that were closed."""
        known: dict[tuple[str, str], list[Regression]] = defaultdict(list)
        for regression in self._state.regressions:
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
                elif comparison.accepted:
                    self._apply_accepted(shard.attempt.target, comparison, own)
                elif comparison.verdict in ("regressed", "improved", "unchanged"):
                    self._apply_comparison(shard.attempt.target, comparison, own)
        for shard in self._paired.shards:
            for comparison in shard.comparisons if shard.unused_acceptances else ():
                own = known[shard.attempt.target, comparison.case.id]
                for entry in shard.unused_acceptances:
                    self._accept_afterwards(entry, comparison, own)
        self._state.regressions = [self._closed.get(r.id, r) for r in self._state.regressions]
        return list(self._closed.values())

    def _apply_accepted(self, target: str, comparison: Comparison, known: list[Regression]) -> None:
        """Record a regression that was accepted with its change, as closed and unannounced."""
        again = [regression for regression in known if regression.head in self._spanned]
        wanted = target, comparison.case.id, comparison.metric.name
        is_recorded = any(
            (r.target, r.case_id, r.metric.name) == wanted and r.head in self._spanned
            for r in self._state.regressions
        )
        if comparison.ratio and not is_recorded:
            again = [self._record(target, comparison, self._base)]
        for regression in again:
            self._close(regression, "accepted", comparison.accepted)

    def _accept_afterwards(
        self, entry: Acceptance, tonight: Comparison, known: list[Regression]
    ) -> None:
        """Close the open regression that an entry accepts, where the entry was merged after it.

        ``known`` are the open regressions of one case and target.
        """
        fitting = [
            r
            for r in known
            if r.id not in self._closed
            and is_for(entry, r.case_id, r.token, r.metric.name, r.target)
            and covers(entry, r.ratio, r.after, r.metric.better)
        ]
        # An entry made from a night's paired run is for the regression that this run found. Any
        # other is for the latest regression after the entry's base. It closes nothing if it may
        # instead be for a new slowdown that tonight's run could not decide.
        if any(entry.run == paired.run_id for paired in self._state.paired_runs):
            fitting = [r for r in fitting if r.paired_run_id == entry.run]
        elif tonight.metric.name != entry.metric or not tonight.ratio or looks_slower(tonight):
            return
        elif entry.base:
            nights = [n.commit for n in self._state.nights if n.commit.startswith(entry.base)]
            index = self._state.night_index
            fitting = [r for r in fitting if not nights or index(nights[0]) < index(r.head)]
        if fitting:
            self._close(fitting[-1], "accepted", entry.reason)

    def _apply_comparison(
        self, target: str, comparison: Comparison, known: list[Regression]
    ) -> None:
        """Apply a decided verdict, given the open regressions of the same case and metric."""
        if not (bounds := slowdown(comparison)):
            return
        least, likely, _ = bounds
        threshold = math.log1p(comparison.threshold)
        again = [regression for regression in known if regression.head in self._spanned]
        if comparison.verdict == "regressed":
            # Say that the run spans a known slowdown of 3x. Then 3.2x is that one measured again,
            # and 4.5x is a new one of 1.5x. A new one must exceed the known ones by more than
            # the threshold, and by more than their size can drift between nights.
            separate = self._separate(again)
            explained = sum(regression.size + _uncertainty(regression) for regression in separate)
            margin = max(threshold, DRIFT * explained)
            if comparison.gated and (not again or least > explained + margin):
                start = next((r.head for r in again[::-1] if r.head != self._head), self._base)
                found = self._record(target, comparison, start)
                self._state.remainders[found.id] = Remainder(likely - sum(r.size for r in separate))
                self._state.unannounced.append(found.id)
            return
        # Close those whose whole range the run spans: head is no slower than a commit before them.
        for regression in again:
            if regression.base == self._base or regression.base in self._spanned:
                self._close(regression, "mended")
        if comparison.verdict == "improved":
            still_open = [regression for regression in known if regression.id not in self._closed]
            self._apply_gain(still_open, -likely, likely - least, threshold)

    def _separate(self, regressions: list[Regression]) -> list[Regression]:
        """Leave out each regression that a later one's range, and so its ratio, includes."""
        index = self._state.night_index
        return [
            regression
            for number, regression in enumerate(regressions, 1)
            if all(index(regression.head) <= index(later.base) for later in regressions[number:])
        ]

    def _apply_gain(
        self, known: list[Regression], gain: float, uncertainty: float, threshold: float
    ) -> None:
        """Subtract a gain from open regressions, newest first, and close those that it undoes."""
        remainders = [self._state.remainders[regression.id] for regression in known]
        # Leave out the part of the gain that an earlier run over the same nights already applied.
        applied = [sum(r.gains.get(commit, 0.0) for commit in self._spanned) for r in remainders]
        gain = max(0.0, gain - max(applied, default=0.0))
        for remainder in remainders:
            remainder.gains[self._head] = remainder.gains.get(self._head, 0.0) + gain
        for regression, remainder in zip(reversed(known), reversed(remainders), strict=True):
            if gain <= threshold / 2:
                break
            undone = min(gain, remainder.left)
            remainder.left -= undone
            gain -= undone
            # Close it if what is left is within the threshold or could be noise. Noise may explain
            # a quarter of it at most, or wide intervals would let any small gain close it.
            noise = min(_uncertainty(regression) + uncertainty, regression.size / 4)
            if remainder.left <= max(threshold, noise):
                self._close(regression, "mended")

    def _record(self, target: str, comparison: Comparison, start: str) -> Regression:
        """Add a new regression to the state, with a command that bisects from ``start``.

        ``start`` is past any known slowdown, which bisecting from the base would find again.
        """
        state, case, metric = self._state, comparison.case, comparison.metric
        assert comparison.ratio is not None
        identity = f"{self._paired.info.id} {case.id} {metric.name} {target}"
        measured = self._method_and_fingerprint.get((target, case.id, metric.name), ("", ""))
        explained = self._explanations.get((target, case.id))
        regression = Regression(
            id=hashlib.sha256(identity.encode()).hexdigest()[:16],
            suite_branch=state.suite_branch,
            series_id=state.suite_branch.series_id(case.id, metric.name, *measured),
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
            bisect=bisect_command(state.suite_path, case.id, metric.name, start, self._head),
            lines=explained.lines_of(metric.name)[:MOST_LINES] if explained else (),
            suspects=(start, self._head),
            past_acceptance=comparison.past_acceptance,
        )
        state.regressions.append(regression)
        return regression

    def _close(self, regression: Regression, how: Closing, reason: str = "") -> None:
        when = self._run.info.started_at
        self._closed[regression.id] = replace(
            regression, closed=how, closed_by=self._head, closed_at=when, accepted=reason
        )
        self._state.remainders.pop(regression.id, None)


def _uncertainty(regression: Regression) -> float:
    """Return half the width of its interval."""
    return math.log(regression.high / regression.low) / 2
