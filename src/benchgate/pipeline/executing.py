"""The stage that measures: one side, or two. It times first, and counts afterwards."""

import dataclasses
from collections.abc import Callable, Sequence

from benchgate.execution.processes.supervisor import Supervisor
from benchgate.execution.trials.count_trial import ROUNDS, CountTrial
from benchgate.execution.trials.counting import count_cases
from benchgate.execution.trials.measuring import time_cases
from benchgate.execution.trials.prebuilding import prebuild
from benchgate.execution.workspace.conditions import conditions
from benchgate.execution.workspace.journal import Journal, keep_verdicts
from benchgate.pipeline.expanding import Expansion, with_gated_counts
from benchgate.pipeline.expecting import check_expectations
from benchgate.records.case import Case
from benchgate.records.environment import Environment
from benchgate.records.result import Result, Side
from benchgate.records.run import Progress, Shard


def execute(
    supervisor: Supervisor,
    environments: dict[Side, Environment],
    expansion: Expansion,
    progress: Progress,
    announce: Callable[[Shard], None] = lambda _: None,
) -> Shard:
    """``announce`` gets the outcome as soon as it is known, before regressions are profiled."""
    expansion = with_gated_counts(supervisor, expansion)
    warnings = (*expansion.warnings, *prebuild(supervisor, expansion.cases, progress))
    shard = Shard(
        supervisor.workspace.job.attempt,
        environments,
        (),
        warnings=warnings,
        expanded=expansion.expanded,
        positions=expansion.positions,
    )
    if "base" not in environments:
        results = _measure(supervisor, expansion.cases, environments, progress)
        checks = check_expectations(supervisor, expansion, results)
        announce(shard := dataclasses.replace(shard, results=tuple(results), checks=checks))
        return shard

    # These import scipy, which a run that compares nothing has no need to wait for.
    from benchgate.pipeline.both_sides import measure_both_sides
    from benchgate.pipeline.verdicts import complete_verdicts, doubts

    both = measure_both_sides(supervisor, environments, expansion, progress)
    results = [both.result(case, side) for case in expansion.cases for side in environments]
    results += [
        Result(case, "failed", "head", expansion.failure)
        if expansion.failure
        else Result(case, "skipped", "base", "head removed it")
        for case in expansion.missing
    ]
    comparisons = both.comparisons()
    shard = dataclasses.replace(
        shard,
        results=tuple(results),
        checks=check_expectations(supervisor, expansion, results),
        comparisons=complete_verdicts(supervisor, expansion, comparisons),
        warnings=(*warnings, *doubts(supervisor, expansion, comparisons, both.files("base"))),
    )
    keep_verdicts(supervisor.workspace.verdicts, shard)
    announce(shard)
    return dataclasses.replace(shard, explanations=both.explain(shard.comparisons))


def _measure(
    supervisor: Supervisor,
    cases: Sequence[Case],
    environments: dict[Side, Environment],
    progress: Progress,
) -> list[Result]:
    """Measure what the run's journal does not have yet."""
    workspace, head = supervisor.workspace, environments["head"]
    journal = Journal(
        workspace.journal, conditions(head, supervisor.suite, supervisor.code("head"))
    )
    time_cases(supervisor, cases, head, journal, progress)
    tallies = []
    for case in cases:
        result = journal.finished(case)
        if case.counted and not (result and result.case.counted):
            tallies.append(CountTrial(case, environments, {"head": result} if result else {}))
    rounds = min(ROUNDS, supervisor.suite.rounds)
    for tally in count_cases(supervisor, tallies, environments, rounds, progress):
        if tally.errors:
            workspace.require_room()
        journal.add(tally.result("head"))
    return list(filter(None, map(journal.finished, cases)))
