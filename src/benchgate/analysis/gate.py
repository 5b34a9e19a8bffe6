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
    """Return a verdict, and its reason, whose percentages have ``digits`` decimals.

    With a threshold of 2%, a rise needs a ratio over 1.02 and an ``adjusted`` interval wholly over
    1.01, which is half of the threshold. "Unchanged" needs the ``reported`` interval to lie between
    0.98 and 1.02.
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
    """Return whether ``require_compared`` is set, and the run did not meet it.

    It is not met if a gated case escaped comparison, or if none was compared. The second is allowed
    when cases were left out as unaffected by the change.
    """
    if not any(shard.require_compared for shard in run.shards):
        return False
    gated = [comparison for comparison in run.comparisons if comparison.gated]
    compared = any(c.rounds and c.verdict not in ("new", "skipped") for c in gated)
    excused = any(shard.unaffected for shard in run.shards)
    return any(comparison.escaped for comparison in gated) or not (compared or excused)
