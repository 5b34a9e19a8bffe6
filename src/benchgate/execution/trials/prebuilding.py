"""The work that a kind's cases share, done once before any of them is measured."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from benchgate.execution.processes.child import CaseError
from benchgate.execution.processes.supervisor import Supervisor
from benchgate.records.case import Case
from benchgate.records.run import Progress

_SECONDS = 3600


def prebuild(supervisor: Supervisor, cases: Sequence[Case], progress: Progress) -> Iterator[str]:
    """Give a warning for what went wrong; the cases that it concerns then fail by themselves."""
    by_kind = defaultdict(list)
    for case in cases:
        if case.spec.get("prebuild"):
            by_kind[case.kind].append(case)
    for kind, own in by_kind.items():
        for side in supervisor.sides:
            progress(f"building the {kind} cases", 0, len(cases))
            log = supervisor.workspace.log("prebuild", kind, side)
            try:
                with supervisor.children({side: log}, _SECONDS) as (child,):
                    child.ask("prebuild", code=supervisor.code(side), kind=kind, cases=own)
            except CaseError as error:
                yield f"Building {side}'s {kind} cases together did not finish: {error.reason}"
