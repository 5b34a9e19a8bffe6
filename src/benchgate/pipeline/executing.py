"""The stage that measures: one side, or two."""

import dataclasses
from collections.abc import Callable

from benchgate.execution.explaining import explain_regression
from benchgate.execution.measuring import Progress, measure_cases
from benchgate.execution.prebuilding import prebuild
from benchgate.execution.supervisor import Supervisor
from benchgate.pipeline.expanding import Expansion
from benchgate.pipeline.expecting import check_expectations
from benchgate.records.environment import Environment
from benchgate.records.metric import GATED_BY_DEFAULT
from benchgate.records.result import Result, Side
from benchgate.records.run import Shard


def execute(
    supervisor: Supervisor,
    environments: dict[Side, Environment],
    expansion: Expansion,
    progress: Progress,
    announce: Callable[[Shard], None] = lambda _: None,
) -> Shard:
    """``announce`` gets the outcome as soon as it is known, before regressions are profiled."""
    warnings = (*expansion.warnings, *prebuild(supervisor, expansion.cases, progress))
    shard = Shard(
        supervisor.workspace.job.attempt,
        environments,
        (),
        warnings=warnings,
        expanded=expansion.expanded,
    )
    if "base" not in environments:
        results = measure_cases(supervisor, expansion.cases, environments["head"], progress)
        checks = check_expectations(supervisor, expansion, results)
        announce(shard := dataclasses.replace(shard, results=tuple(results), checks=checks))
        return shard

    # These import scipy, which a run that compares nothing has no need to wait for.
    from benchgate.execution.comparing import compare_cases
    from benchgate.pipeline.verdicts import collect_verdicts, doubts

    pairs = compare_cases(
        supervisor,
        expansion.cases,
        environments,
        progress,
        expansion.base_cases,
        error_share=expansion.error_share,
    )
    results = [pair.trial.result(side) for pair in pairs for side in environments]
    results += [
        Result(case, "failed", "head", expansion.failure)
        if expansion.failure
        else Result(case, "skipped", "base", "head removed it")
        for case in expansion.missing
    ]
    shard = dataclasses.replace(
        shard,
        results=tuple(results),
        checks=check_expectations(supervisor, expansion, results),
        comparisons=collect_verdicts(supervisor, expansion, pairs),
        warnings=(*warnings, *doubts(supervisor, expansion, pairs)),
    )
    announce(shard)
    slower = {
        comparison.case.id: comparison.ratio
        for comparison in shard.comparisons
        if comparison.verdict == "regressed" and comparison.metric.name in GATED_BY_DEFAULT
    }
    explanations = [
        explain_regression(pair.trial, ratio)
        for pair in pairs
        if (ratio := slower.get(pair.trial.case.id))
    ]
    return dataclasses.replace(shard, explanations=tuple(explanations))
