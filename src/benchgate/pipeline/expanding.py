"""The stages that come before measuring: where it runs, and what."""

import hashlib
from dataclasses import dataclass, field, replace

from benchgate.environment.capture import capture_environment
from benchgate.errors import InputError
from benchgate.execution.checkouts.variables import kernel_variables, withheld_warnings
from benchgate.execution.processes.supervisor import Supervisor
from benchgate.execution.trials.listing import list_suite
from benchgate.pipeline.acceptances import Acceptances, find_acceptances
from benchgate.plugins import load_kind
from benchgate.records.case import Case
from benchgate.records.environment import Environment
from benchgate.records.job import Job
from benchgate.records.metric import ALLOCATOR_INSTRUCTIONS, GATED_BY_DEFAULT, INSTRUCTIONS
from benchgate.records.reasons import Reason
from benchgate.records.result import Side
from benchgate.records.run import LOCAL_TARGET, Expanded
from benchgate.suite.selection import select


@dataclass(frozen=True)
class Expansion:
    cases: list[Case]
    base_cases: dict[str, Case] | None = None
    """What base's own suite has of the selection, by id; None if there is no such suite."""
    warnings: tuple[str, ...] = ()
    failure: str = ""
    """Why head has no cases, where it broke a suite that works on base."""
    elsewhere: tuple[Case, ...] = ()
    """Head's cases that a filter left out, or that belong to other shards."""
    error_share: float = 1.0
    """This shard's part of the run's false-alarm rate."""
    expanded: Expanded | None = None
    """The number and a digest of all shards' cases, by which shards check that they agree."""
    positions: dict[str, int] = field(default_factory=dict)
    """By id, each case's place in the whole suite."""
    acceptances: Acceptances = field(default_factory=Acceptances)

    @property
    def missing(self) -> list[Case]:
        """Base's cases that head lacks."""
        kept = {case.id for case in self.cases}
        return [case for case in (self.base_cases or {}).values() if case.id not in kept]


def capture(supervisor: Supervisor) -> dict[Side, Environment]:
    return {
        side: replace(
            capture_environment(supervisor.software(side), setup.revision),
            variables=kernel_variables(supervisor.suite_of(side)),
        )
        for side, setup in supervisor.sides.items()
    }


def expand(supervisor: Supervisor) -> Expansion:
    """List both sides' suites, and return the selected cases that belong to this shard."""
    job = supervisor.workspace.job
    expansion = with_gated_counts(supervisor, _expand_sides(supervisor))
    if job.judged_by_base:
        expansion = with_base_thresholds(expansion, supervisor.suite.threshold)
    warnings = [*expansion.warnings, *withheld_warnings(supervisor.suite)]
    if supervisor.suite.targets and job.attempt.target == LOCAL_TARGET:
        warnings.append("The suite names targets, but it ran on this machine alone.")
    cases = (*expansion.cases, *expansion.elsewhere)
    accepted = find_acceptances(supervisor.sides, cases, job.attempt.target)
    return take_share(replace(expansion, warnings=tuple(warnings), acceptances=accepted), job)


def with_base_thresholds(expansion: Expansion, threshold: float) -> Expansion:
    """Give each of head's cases the threshold that it has on base.

    A case that base lacks may not be looser than the suite's ``threshold``, or than base's case of
    the same name. Otherwise head could loosen its gate by changing a parameter.
    """
    if (known := expansion.base_cases) is None:
        return expansion
    namesakes = {(case.group, case.name): case.threshold for case in known.values()}
    cases, warnings = [], []
    for case in expansion.cases:
        if before := known.get(case.id):
            cases.append(replace(case, threshold=before.threshold))
            if case.threshold != before.threshold:
                warnings.append(f"Head changes the threshold of {case.label}. Base's applies.")
            if added := sorted(set(case.requires) - set(before.requires)):
                warnings.append(f"Head makes {case.label} require {', '.join(added)}.")
        elif case.threshold and case.threshold > threshold:
            cases.append(replace(case, threshold=namesakes.get((case.group, case.name))))
        else:
            cases.append(case)
    return replace(expansion, cases=cases, warnings=(*expansion.warnings, *warnings[:10]))


def take_share(whole: Expansion, job: Job) -> Expansion:
    """Keep the cases of the job's shard. A case's shard depends on its id alone."""
    ours = {
        case.id
        for case in (*whole.cases, *(whole.base_cases or {}).values())
        if int(_digest(case.id), 16) % job.shards == job.attempt.shard
    }
    cases = [case for case in whole.cases if case.id in ours]
    everything = sorted(f"{case.id} {case.source}" for case in (*whole.cases, *whole.missing))
    return replace(
        whole,
        cases=cases,
        base_cases=whole.base_cases and {k: c for k, c in whole.base_cases.items() if k in ours},
        elsewhere=(*whole.elsewhere, *(case for case in whole.cases if case.id not in ours)),
        positions={case.id: at for at, case in enumerate(whole.cases) if case.id in ours},
        error_share=len(cases) / max(1, len(whole.cases)) / job.targets,
        expanded=Expanded(len(everything), _digest("\n".join(everything))),
    )


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _expand_sides(supervisor: Supervisor) -> Expansion:
    """List and filter each side's cases. If head broke a suite that works on base, say so."""
    selection = supervisor.workspace.job.selection
    base = supervisor.sides.get("base")
    base_cases, warnings = None, base.warnings if base else ()
    if base and base.suite:
        try:
            base_cases = list_suite(supervisor, "base", base.suite)
        except InputError as error:
            warnings = (
                f"Removed cases are not listed, as base's suite cannot be expanded: {error}",
            )
    try:
        cases = list_suite(supervisor, "head", supervisor.suite)
    except InputError as error:
        if base_cases is None:
            raise
        try:
            lost = {case.id: case for case in select(base_cases, selection)}
        except InputError:
            raise error from None  # The filter was for head's cases, so this is the real cause.
        return Expansion([], lost, failure=Reason.HEAD_SUITE_BROKEN(why=error))
    either = {case.id: case for case in (*(base_cases or ()), *cases)}
    chosen = {case.id for case in select(list(either.values()), selection)}
    return Expansion(
        [case for case in cases if case.id in chosen],
        None if base_cases is None else {c.id: c for c in base_cases if c.id in chosen},
        warnings,
        elsewhere=tuple(case for case in cases if case.id not in chosen),
    )


def named_gates(supervisor: Supervisor) -> list[str]:
    """Return the metrics that the user asked to gate, and not those that are gated by default."""
    gated, added = supervisor.suite.gated_metrics, supervisor.workspace.job.gate
    return [*dict.fromkeys(added if gated == (*GATED_BY_DEFAULT, *added) else gated)]


def with_gated_counts(supervisor: Supervisor, expansion: Expansion) -> Expansion:
    """If instructions are gated, have the cases counted, or that gate could never fail."""
    if {INSTRUCTIONS.name, ALLOCATOR_INSTRUCTIONS.name}.isdisjoint(named_gates(supervisor)):
        return expansion
    return replace(
        expansion,
        cases=[*map(_counted, expansion.cases)],
        # These too, or their rows in the expectations would seem to belong to no case, and fail.
        elsewhere=(*map(_counted, expansion.elsewhere),),
    )


def _counted(case: Case) -> Case:
    wanted = load_kind(case.kind).counts_any_case
    return replace(case, counted=(INSTRUCTIONS.name,)) if wanted else case
