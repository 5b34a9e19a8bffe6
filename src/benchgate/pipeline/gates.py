"""What follows from naming a metric as a gate."""

from collections.abc import Sequence

from benchgate.execution.supervisor import Supervisor
from benchgate.records.case import Case
from benchgate.records.metric import ALLOCATOR_INSTRUCTIONS, GATED_BY_DEFAULT, INSTRUCTIONS


def named_gates(supervisor: Supervisor) -> list[str]:
    """Give the metrics that the user asked to gate, and not those that are gated by default."""
    gated, added = supervisor.suite.gated_metrics, supervisor.workspace.job.gate
    return [*dict.fromkeys(added if gated == (*GATED_BY_DEFAULT, *added) else gated)]


def with_gated_counts(supervisor: Supervisor, cases: Sequence[Case]) -> list[Case]:
    """Functions are counted only on request, and a gate that nothing feeds could never fail."""
    if {INSTRUCTIONS.name, ALLOCATOR_INSTRUCTIONS.name}.isdisjoint(named_gates(supervisor)):
        return list(cases)
    return [c.counting([INSTRUCTIONS.name]) if c.kind == "function" else c for c in cases]
