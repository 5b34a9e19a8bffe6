"""What all reports share: the order of verdicts, the one-line outcome, and where shards ran."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, TypeVar

from benchgate.analysis.gate import fails_require_compared
from benchgate.records.comparison import Comparison, Verdict
from benchgate.records.metric import CALL_COUNTS
from benchgate.records.result import Result, Status
from benchgate.records.run import LOCAL_TARGET, Run, Shard
from benchgate.reports import units
from benchgate.reports.tables import metric_suffix, verdict_word
from benchgate.reports.text import case_names, listed, one_line, shortened
from benchgate.reports.units import counted, known

T = TypeVar("T")
K = TypeVar("K")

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
_NAMED = 3
_REASONS = 10
_NAME_LIMIT = 60


@dataclass(frozen=True)
class Outcome:
    tone: Literal["good", "unsure", "bad"]
    headline: str
    counts: str
    uncompared: str = ""
    """The first few cases in which a change would have gone unseen. Users' text, so escape it."""
    accepted: tuple[str, ...] = ()
    """A line for each reason for which regressions were accepted. Users' text too."""

    def __str__(self) -> str:
        named = f"; not compared: {self.uncompared}" if self.uncompared else ""
        named += "".join(f"; accepted: {line}" for line in self.accepted)
        return f"{self.headline}: {self.counts}{named}"


def severity(comparison: Comparison) -> tuple[int, bool, float]:
    """A sort key: the worst verdict first, and within it the largest change."""
    ratio = comparison.ratio
    size = abs(math.log(ratio)) if known(ratio) and ratio > 0 else 0.0
    return WORST_FIRST.index(comparison.verdict), bool(comparison.accepted), -size


def worst_first(comparisons: Iterable[Comparison], *, gated: bool) -> list[Comparison]:
    shown = (c for c in comparisons if c.gated == gated and not is_unmoved_count(c))
    return sorted(shown, key=severity)


def is_unmoved_count(c: Comparison) -> bool:
    """Return whether it is an ungated count that did not move. Reports for people omit those."""
    return c.metric in CALL_COUNTS.values() and not c.gated and c.base == c.head is not None


def is_broken(result: Result) -> bool:
    return result.status in ("failed", "timeout")


def is_lost_shard(result: Result) -> bool:
    """Return whether this is no real case, but the row for a shard that gave no results."""
    return result.case.kind == "shard"


def unjudged_failures(run: Run) -> list[Result]:
    """Return head's failures that have no verdict, such as the row of a lost shard."""
    failures = []
    for part in by_target(run).values():
        judged = {comparison.case.id for comparison in part.comparisons if comparison.gated}
        broken = (r for shard in part.shards for r in shard.results if is_broken(r))
        failures += [r for r in broken if r.side == "head" and r.case.id not in judged]
    return failures


def comparisons_outcome(comparisons: Iterable[Comparison], other_failures: int = 0) -> Outcome:
    gated = [comparison for comparison in comparisons if comparison.gated]
    totals = Counter(map(verdict_word, gated))
    totals["failed"] += other_failures
    words = (*WORST_FIRST[:2], "accepted", *WORST_FIRST[2:])
    counts = ", ".join(f"{totals[w]:,} {w}" for w in words if totals[w]) or "no gated metrics"
    escaped = _first_names([comparison for comparison in gated if comparison.escaped])
    by_reason = grouped(
        sorted((c for c in gated if c.accepted), key=severity), lambda c: c.accepted
    )
    accepted = tuple(f"{with_ratios(own)}: {why}" for why, own in by_reason.items())[:_REASONS]
    outcome = partial(Outcome, counts=counts, uncompared=escaped, accepted=accepted)
    if totals["regressed"]:
        return outcome("bad", "Regression found")
    if totals["failed"]:
        return outcome("bad", "Could not measure")
    if totals["accepted"]:
        return outcome("unsure", "Regression accepted")
    if totals["inconclusive"]:
        return outcome("unsure", "Inconclusive")
    if not (totals["unchanged"] or totals["improved"]):
        return outcome("unsure", "Nothing compared", uncompared=_first_names(gated))
    return outcome("unsure", "Not all compared") if escaped else outcome("good", "No regression")


def with_ratios(comparisons: Sequence[Comparison]) -> str:
    """Name the first few, as in ``softmax(n=128) 1.210×, add 1.052× and 4 more``."""
    names = case_names(c.case for c in comparisons)
    return listed(
        [
            shortened(names[c.case.id] + metric_suffix(c.metric.name), _NAME_LIMIT)
            + (f" {units.ratio(c.ratio, c.metric.exact)}" if c.ratio else "")
            for c in comparisons
        ],
        _NAMED,
    )


def _first_names(comparisons: list[Comparison]) -> str:
    names = case_names(c.case for c in comparisons)
    rows = distinct(names[c.case.id] + metric_suffix(c.metric.name) for c in comparisons)
    return listed([shortened(row, _NAME_LIMIT) for row in rows], _NAMED)


def results_outcome(results: Iterable[Result]) -> Outcome:
    totals = Counter(result.status for result in results)
    counts = ", ".join(f"{totals[s]:,} {word}" for s, word in _STATUSES.items() if totals[s])
    headline = counted(totals.total(), "case")
    if totals["failed"] or totals["timeout"]:
        return Outcome("bad", headline, counts)
    return Outcome("good" if totals["ok"] else "unsure", headline, counts or "nothing ran")


def run_outcome(run: Run) -> Outcome:
    results = [result for shard in run.shards for result in shard.results]
    if run.info.mode == "pr":
        others = sum(not is_lost_shard(result) for result in unjudged_failures(run))
        outcome = comparisons_outcome(run.comparisons, others)
        if fails_require_compared(run):
            outcome = _worsened(outcome, "Not all compared", "that fails require_compared")
    else:
        outcome = results_outcome(result for result in results if not is_lost_shard(result))
    if lost := sum(map(is_lost_shard, results)):
        outcome = _worsened(outcome, "Incomplete", f"{counted(lost, 'shard')} lost")
    checks = counted(len(run.checks), "check")
    if failed := sum(check.failed for check in run.checks):
        return _worsened(outcome, "Expectations not met", f"{failed:,} of {checks} failed")
    if passed := sum(check.finding == "PASS" for check in run.checks):
        return replace(outcome, counts=f"{outcome.counts}; {passed:,} of {checks} passed")
    return outcome


def worst_cases(run: Run) -> Iterator[str]:
    """Yield a line that names the largest regressions, and one for the first of the failures."""
    if slower := sorted((c for c in run.comparisons if c.fails_gate), key=severity):
        yield f"Regressed: {with_ratios(slower)}"
    if failed := failed_results(run):
        names = listed([shortened(result.case.label, _NAME_LIMIT) for result in failed], _NAMED)
        cause = shortened(failed[0].reason.strip().rpartition("\n")[2], 200)
        yield one_line(f"Failed: {names} ({cause})")


def _worsened(outcome: Outcome, headline: str, count: str) -> Outcome:
    kept = outcome.headline if outcome.tone == "bad" else headline
    return replace(outcome, tone="bad", headline=kept, counts=f"{outcome.counts}; {count}")


def failed_results(run: Run) -> list[Result]:
    """Return head's cases that failed or timed out, each once, even if on several targets."""
    broken = (r for r in run.results if is_broken(r) and r.side == "head" and not is_lost_shard(r))
    return list({result.case.id: result for result in broken}.values())


def by_target(run: Run) -> dict[str, Run]:
    """Return each target's part of the run. A case appears at most once a side in each."""
    targets = grouped(run.shards, lambda shard: shard.attempt.target)
    return {name: Run(run.info, tuple(shards)) for name, shards in targets.items()}


def names_in(run: Run) -> dict[str, str]:
    """Return, by id, a name for each case that has a result or a verdict in the run."""
    return case_names([*(r.case for r in run.results), *(c.case for c in run.comparisons)])


def grouped(items: Iterable[T], key: Callable[[T], K]) -> defaultdict[K, list[T]]:
    """Return the items by their key, in their order. A key that none has gives an empty list."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def shared_warnings(named: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """Turn pairs of a case's name and a warning into the names that have each warning."""
    groups = grouped(dict.fromkeys(named), lambda pair: pair[1])
    return {warning: [name for name, _ in pairs] for warning, pairs in groups.items()}


def distinct(texts: Iterable[str]) -> list[str]:
    return [text for text in dict.fromkeys(texts) if text]


def is_distributed(run: Run) -> bool:
    """Return whether the run had several shards or ran on an agent, so reports must say where."""
    return len(run.shards) > 1 or any(s.attempt.target != LOCAL_TARGET for s in run.shards)


def host(shard: Shard) -> str | None:
    """Return the name of a shard's machine, or None if the shard was lost."""
    return next((found.host.hostname for found in shard.environments.values()), None)


def placement(target: Run) -> str:
    """Return text such as ``shard 1 on ci-7, shard 2 lost``, counting from 1 as people do."""
    return ", ".join(
        f"shard {shard.attempt.shard + 1} "
        + (f"on {host(shard)}" if shard.environments else "lost")
        for shard in sorted(target.shards, key=lambda shard: shard.attempt.shard)
    )
