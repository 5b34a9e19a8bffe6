"""What follows from naming a metric as a gate."""

from dataclasses import replace

from benchgate.execution.supervisor import Supervisor
from benchgate.pipeline.expanding import Expansion
from benchgate.records.case import Case
from benchgate.records.metric import ALLOCATOR_INSTRUCTIONS, GATED_BY_DEFAULT, INSTRUCTIONS


def named_gates(supervisor: Supervisor) -> list[str]:
    """Give the metrics that the user asked to gate, and not those that are gated by default."""
    gated, added = supervisor.suite.gated_metrics, supervisor.workspace.job.gate
    return [*dict.fromkeys(added if gated == (*GATED_BY_DEFAULT, *added) else gated)]


def with_gated_counts(supervisor: Supervisor, expansion: Expansion) -> Expansion:
    """Functions are counted only on request, and a gate that nothing feeds could never fail."""
    if {INSTRUCTIONS.name, ALLOCATOR_INSTRUCTIONS.name}.isdisjoint(named_gates(supervisor)):
        return expansion
    return replace(
        expansion,
        cases=[*map(_counted, expansion.cases)],
        # Or their rows of the expectations would seem to belong to no case, and fail.
        elsewhere=(*map(_counted, expansion.elsewhere),),
    )


def _counted(case: Case) -> Case:
    return case.counting([INSTRUCTIONS.name]) if case.kind == "function" else case
