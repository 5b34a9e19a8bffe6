"""The stage that turns a shard's cases into its results, verdicts and checks."""

from collections.abc import Callable
from dataclasses import replace

from benchgate.execution.processes.supervisor import Supervisor
from benchgate.execution.workspace.journal import write_record
from benchgate.pipeline.expanding import Expansion
from benchgate.pipeline.expecting import check_expectations
from benchgate.pipeline.measuring import run_trials
from benchgate.pipeline.verdicts import complete_verdicts, gate_warnings
from benchgate.records.environment import Environment
from benchgate.records.reasons import Reason
from benchgate.records.result import Result, Side
from benchgate.records.run import Progress, Shard


def execute(
    supervisor: Supervisor,
    environments: dict[Side, Environment],
    expansion: Expansion,
    progress: Progress,
    announce: Callable[[Shard], None] = lambda _: None,
) -> Shard:
    """Run the trials, gather their results and verdicts into a shard, and explain regressions.

    ``announce`` gets the shard before the explanations are added, since profiling takes seconds.
    """
    measured = run_trials(supervisor, environments, expansion, progress)
    results = [result for case in expansion.cases for result in measured.results[case.id].values()]
    results += [
        Result(case, "failed", "head", expansion.failure)
        if expansion.failure
        else Result(case, "skipped", "base", Reason.HEAD_REMOVED())
        for case in expansion.missing
    ]
    shard = Shard(
        supervisor.workspace.job.attempt,
        environments,
        tuple(results),
        warnings=(*expansion.warnings, *measured.warnings),
        checks=check_expectations(supervisor, expansion, results),
        expanded=expansion.expanded,
        positions=expansion.positions,
    )
    if supervisor.compares:
        comparisons = measured.comparisons()
        warnings = gate_warnings(supervisor, expansion, comparisons, measured.trials)
        shard = replace(
            shard,
            comparisons=complete_verdicts(supervisor, expansion, comparisons),
            warnings=(*shard.warnings, *warnings),
        )
        write_record(supervisor.workspace.verdicts, shard)
    announce(shard)
    return replace(shard, explanations=measured.explain(shard.comparisons))
