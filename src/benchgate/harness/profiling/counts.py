"""The exact counts of a call."""

from collections.abc import Callable

from benchgate.harness.profiling import dynamo
from benchgate.harness.profiling.recording import record_calls
from benchgate.records.metric import ALLOCATED_BYTES, HOST_SYNCS, OPERATOR_CALLS


def count_calls(call: Callable[[], object], calls: int) -> list[dict[str, int]]:
    """Make so many calls, and return each one's counts by metric."""
    counts = [
        {
            OPERATOR_CALLS.name: len(recording.operators),
            ALLOCATED_BYTES.name: sum(max(0, each.size) for each in recording.allocations),
            HOST_SYNCS.name: len(recording.syncs) - recording.step_counts,
        }
        for recording in record_calls(call, calls, counts=True)
    ]
    return [each | dynamo.counts() for each in counts]
