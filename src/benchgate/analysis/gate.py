"""The rule that turns a ratio into a verdict, and the exit code that verdicts call for."""

from collections.abc import Sequence

from benchgate.errors import ExitCode
from benchgate.records.comparison import Comparison, Verdict
from benchgate.records.metric import Direction
from benchgate.records.reasons import Reason
from benchgate.records.result import Result
from benchgate.records.run import Run

Interval = tuple[float, float]


def judge_ratio(
    ratio: float,
    reported: Interval,
    adjusted: Interval,
    threshold: float,
    better: Direction,
    digits: int,
) -> tuple[Verdict, str]:
    """Return a verdict, and its reason with so many ``digits`` after the point.

    A change must pass the threshold, and its ``adjusted`` interval must exclude half of that. No
    change needs the ``reported`` interval inside the threshold.
    """
    rose = ratio > 1 + threshold and adjusted[0] > 1 + threshold / 2
    fell = ratio < 1 - threshold and adjusted[1] < 1 - threshold / 2
    if rose or fell:
        verdict: Verdict = "regressed" if rose == (better == "lower") else "improved"
        direction = "higher" if rose else "lower"
        return verdict, Reason.PAST_THRESHOLD(
            change=abs(ratio - 1), digits=digits, direction=direction, threshold=100 * threshold
        )
    low, high = reported
    if 1 - threshold < low and high < 1 + threshold:
        return "unchanged", Reason.WITHIN_THRESHOLD(threshold=100 * threshold)
    return "inconclusive", Reason.UNCERTAIN(low=low - 1, high=high - 1, digits=digits)


def exit_code(
    results: Sequence[Result], comparisons: Sequence[Comparison], strict: bool = False
) -> ExitCode:
    """Return the exit code. A failure on base alone only makes its case new or inconclusive."""
    verdicts = {comparison.verdict for comparison in comparisons if comparison.gated}
    statuses = {result.status for result in results if result.side == "head"}
    if "failed" in verdicts or statuses & {"failed", "timeout"}:
        return ExitCode.CASE_FAILED
    if any(c.fails_gate for c in comparisons) or (strict and "inconclusive" in verdicts):
        return ExitCode.GATE_FAILED
    return ExitCode.OK


def fails_require_compared(run: Run) -> bool:
    """Return whether ``require_compared`` is set, and a case escaped or none was compared."""
    if not any(shard.require_compared for shard in run.shards):
        return False
    gated = [comparison for comparison in run.comparisons if comparison.gated]
    compared = any(c.rounds and c.verdict not in ("new", "skipped") for c in gated)
    excused = any(shard.unaffected for shard in run.shards)
    return any(comparison.escaped for comparison in gated) or not (compared or excused)
