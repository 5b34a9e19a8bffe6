"""The exit code that a run's outcomes call for."""

from collections.abc import Sequence

from benchgate.errors import ExitCode
from benchgate.records.comparison import Comparison
from benchgate.records.result import Result


def exit_code(
    results: Sequence[Result], comparisons: Sequence[Comparison], strict: bool = False
) -> ExitCode:
    """Return the exit code. A failure on base alone only makes its case new or inconclusive."""
    verdicts = {comparison.verdict for comparison in comparisons if comparison.gated}
    statuses = {result.status for result in results if result.side == "head"}
    if "failed" in verdicts or statuses & {"failed", "timeout"}:
        return ExitCode.CASE_FAILED
    if "regressed" in verdicts or (strict and "inconclusive" in verdicts):
        return ExitCode.GATE_FAILED
    return ExitCode.OK
