"""What every report agrees on: what comes first, and the outcome in one line."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from benchgate.records.comparison import Comparison, Verdict
from benchgate.records.result import Result, Status
from benchgate.records.run import Run
from benchgate.reports.units import counted, known

WORST_FIRST: tuple[Verdict, ...] = (
    "regressed",
    "failed",
    "inconclusive",
    "removed",
    "improved",
    "new",
    "skipped",
    "unchanged",
)
_STATUSES: dict[Status, str] = {
    "ok": "ok",
    "failed": "failed",
    "timeout": "timed out",
    "skipped": "skipped",
}


@dataclass(frozen=True)
class Outcome:
    tone: Literal["good", "unsure", "bad"]
    headline: str
    counts: str

    def __str__(self) -> str:
        return f"{self.headline}: {self.counts}"


def severity(comparison: Comparison) -> tuple[int, float]:
    """A sort key: the worst verdict first, and within it the largest change."""
    ratio = comparison.ratio
    size = abs(math.log(ratio)) if known(ratio) and ratio > 0 else 0.0
    return WORST_FIRST.index(comparison.verdict), -size


def worst_first(comparisons: Iterable[Comparison], *, gated: bool) -> list[Comparison]:
    return sorted((c for c in comparisons if c.gated == gated), key=severity)


def is_broken(result: Result) -> bool:
    return result.status in ("failed", "timeout")


def is_lost_shard(result: Result) -> bool:
    """The row that stands in for all the cases of a shard that gave none."""
    return result.case.kind == "shard"


def unjudged_failures(run: Run) -> list[Result]:
    """Head's failures that no verdict covers, such as the row left by a lost shard."""
    judged = {
        (shard.attempt.target, comparison.case.id)
        for shard in run.shards
        for comparison in shard.comparisons
        if comparison.gated
    }
    return [
        result
        for shard in run.shards
        for result in shard.results
        if is_broken(result)
        and result.side == "head"
        and (shard.attempt.target, result.case.id) not in judged
    ]


def comparisons_outcome(comparisons: Iterable[Comparison], other_failures: int = 0) -> Outcome:
    tally = Counter(comparison.verdict for comparison in comparisons if comparison.gated)
    tally["failed"] += other_failures
    counts = ", ".join(f"{tally[v]:,} {v}" for v in WORST_FIRST if tally[v]) or "no gated metrics"
    if tally["regressed"]:
        return Outcome("bad", "Regression found", counts)
    if tally["failed"]:
        return Outcome("bad", "Could not measure", counts)
    if tally["inconclusive"]:
        return Outcome("unsure", "Inconclusive", counts)
    if not (tally["unchanged"] or tally["improved"]):
        return Outcome("unsure", "Nothing compared", counts)
    return Outcome("good", "No regression", counts)


def results_outcome(results: Iterable[Result]) -> Outcome:
    tally = Counter(result.status for result in results)
    counts = ", ".join(f"{tally[s]:,} {word}" for s, word in _STATUSES.items() if tally[s])
    headline = counted(tally.total(), "case")
    if tally["failed"] or tally["timeout"]:
        return Outcome("bad", headline, counts)
    return Outcome("good" if tally["ok"] else "unsure", headline, counts or "nothing ran")


def run_outcome(run: Run) -> Outcome:
    if run.info.mode == "pr":
        others = sum(not is_lost_shard(result) for result in unjudged_failures(run))
        outcome = comparisons_outcome(run.comparisons, others)
    else:
        outcome = results_outcome(result for result in run.results if not is_lost_shard(result))
    if lost := sum(map(is_lost_shard, run.results)):
        outcome = _worsened(outcome, "Incomplete", f"{counted(lost, 'shard')} lost")
    checks = counted(len(run.checks), "check")
    if failed := sum(check.failed for check in run.checks):
        return _worsened(outcome, "Expectations not met", f"{failed:,} of {checks} failed")
    if passed := sum(check.finding == "PASS" for check in run.checks):
        return replace(outcome, counts=f"{outcome.counts}; {passed:,} of {checks} passed")
    return outcome


def _worsened(outcome: Outcome, headline: str, count: str) -> Outcome:
    kept = outcome.headline if outcome.tone == "bad" else headline
    return Outcome("bad", kept, f"{outcome.counts}; {count}")


def failed_results(run: Run) -> list[Result]:
    """Head's cases that failed or timed out, each once, however many targets it failed on."""
    broken = (r for r in run.results if is_broken(r) and r.side == "head" and not is_lost_shard(r))
    return list({result.case.id: result for result in broken}.values())


def by_target(run: Run) -> dict[str, Run]:
    """Each target's part of the run; a case appears once in each."""
    names = dict.fromkeys(shard.attempt.target for shard in run.shards)
    return {
        name: Run(run.info, tuple(shard for shard in run.shards if shard.attempt.target == name))
        for name in names
    }


def distinct(texts: Iterable[str]) -> list[str]:
    return [text for text in dict.fromkeys(texts) if text]
