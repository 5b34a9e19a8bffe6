"""The stage that measures. ``doctor`` and ``bisect``, which store nothing, use ``run_trials``."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from benchgate.environment.nvidia import holding_driver
from benchgate.execution.checkouts.conditions import conditions
from benchgate.execution.processes.child import CaseError
from benchgate.execution.processes.supervisor import Supervisor
from benchgate.execution.trials.affected import skip_unaffected
from benchgate.execution.trials.count_trial import CountTrial
from benchgate.execution.trials.counting import run_counts
from benchgate.execution.trials.ranking import Ranking
from benchgate.execution.trials.timed_trial import TimedTrial
from benchgate.execution.trials.trial import Trial
from benchgate.execution.workspace.journal import Journal, write_record
from benchgate.pipeline.expanding import Expansion
from benchgate.pipeline.expecting import check_expectations
from benchgate.pipeline.verdicts import complete_verdicts, gate_warnings
from benchgate.records.case import Case
from benchgate.records.comparison import Comparison, Explanation
from benchgate.records.environment import Environment
from benchgate.records.metric import (
    CALL_COUNTS,
    COUNTED,
    DEVICE_TIME,
    IMPORT_TIME,
    PEAK_DEVICE_MEMORY,
    PEAK_MEMORY,
    TIME,
)
from benchgate.records.reasons import Reason, code_of
from benchgate.records.result import Result, Side
from benchgate.records.run import Progress, Shard, time_left
from benchgate.reports.summary import severity

if TYPE_CHECKING:
    from benchgate.execution.trials.pair import Pair

_MOST_UNGATED_EXPLANATIONS = 5
"""One change to shared code can add an operator to hundreds of cases."""


@dataclass
class Measured:
    """What ``run_trials`` found. Each mapping is by the id of a case."""

    warnings: list[str]
    results: dict[str, dict[Side, Result]] = field(default_factory=dict)
    pairs: dict[str, "Pair"] = field(default_factory=dict)
    """The timed cases, if two sides were compared."""
    counts: dict[str, CountTrial] = field(default_factory=dict)

    @property
    def trials(self) -> list[Trial]:
        return [*(pair.trial for pair in self.pairs.values()), *self.counts.values()]

    def comparisons(self) -> list[Comparison]:
        """Return the verdicts on times, and then those on counts."""
        counts = [each for trial in self.counts.values() for each in trial.comparisons()]
        gated = {comparison.case.id for comparison in counts if comparison.gated}
        # A pair knows nothing of counts, so it may wrongly say that its case has nothing gated.
        times = [
            comparison
            for case_id, pair in self.pairs.items()
            for comparison in pair.comparisons()
            if case_id not in gated or code_of(comparison.reason) is not Reason.NOTHING_GATED
        ]
        # The cases of a file share its import, so that is reported for the first of them.
        imports = {c.case.path: c for c in reversed(times) if c.metric == IMPORT_TIME}
        times = [
            c for c in times if c.gated or c.metric != IMPORT_TIME or c is imports[c.case.path]
        ]
        return times + counts

    def explain(self, comparisons: Sequence[Comparison]) -> tuple[Explanation, ...]:
        """Profile the cases in which something grew, and add the functions behind instructions."""
        by_case = defaultdict(list)
        for comparison in sorted(filter(_has_lines, comparisons), key=severity):
            by_case[comparison.case.id].append(comparison)
        failing = [key for key, own in by_case.items() if any(map(_fails_or_is_slower, own))]
        others = [key for key in by_case if key not in failing][:_MOST_UNGATED_EXPLANATIONS]
        found = {
            case_id: explanation
            for case_id in (*failing, *others)
            if (explanation := self.pairs[case_id].trial.explain(by_case[case_id]))
        }
        regressed = [comparison for comparison in comparisons if comparison.verdict == "regressed"]
        grown = {c.case.id: c.metric.name for c in regressed if c.metric.name in c.case.counted}
        for case_id, metric in grown.items():
            explanation = found.get(case_id, Explanation(case_id))
            found[case_id] = self.counts[case_id].with_functions(explanation, metric)
        return tuple(found.values())


def _has_lines(c: Comparison) -> bool:
    """Return whether a metric grew, and is one that the profiler can charge to lines."""
    if c.metric in CALL_COUNTS.values():
        return c.base is not None and c.head is not None and c.head > c.base
    if c.metric in (TIME, DEVICE_TIME):
        return c.verdict == "regressed" and bool(c.ratio and c.base)
    return c.verdict == "regressed" and c.metric in (PEAK_MEMORY, PEAK_DEVICE_MEMORY)


def _fails_or_is_slower(c: Comparison) -> bool:
    return c.verdict == "regressed" and (c.gated or c.metric in (TIME, DEVICE_TIME))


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
    ranking = Ranking(supervisor, (*expansion.cases, *expansion.elsewhere))
    with closing(ranking), holding_driver(environments["head"].gpus):
        measured = run_trials(supervisor, environments, expansion, progress, rank=ranking.rank)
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
            require_compared=supervisor.suite.require_compared,
            unaffected=sum(code_of(c.reason) is Reason.NOT_AFFECTED for c in comparisons),
        )
        shard = expansion.acceptances.applied_to(shard)
        write_record(supervisor.workspace.verdicts, shard)
    announce(shard)
    return replace(shard, explanations=measured.explain(shard.comparisons))


def run_trials(
    supervisor: Supervisor,
    environments: Mapping[Side, Environment],
    expansion: Expansion,
    progress: Progress,
    least_rounds: int = 0,
    rank: Callable[[TimedTrial], None] = lambda _: None,
) -> Measured:
    """Build what the cases share, time them, and then count them, on one side or on two.

    One side's results go to the run's journal as they come, and what it has is not measured again.
    In a comparison, each timed case gets at least ``least_rounds`` rounds. ``rank`` is called with
    each timed trial once its rounds are done.
    """
    cases, base_cases = expansion.cases, expansion.base_cases or {}
    measured = Measured([*prebuild(supervisor, cases, progress)])
    journal = None
    if not supervisor.compares:
        state = conditions(environments["head"], supervisor.suite, supervisor.code("head"))
        journal = Journal(supervisor.workspace.journal, state)
        for case in cases:
            # On resuming, run skipped cases again: the journal does not keep a reason's code.
            if (result := journal.finished(case)) and result.status != "skipped":
                measured.results[case.id] = {"head": result}

    def open_trial(case: Case) -> TimedTrial:
        return supervisor.runner(case.kind).open_trial(case, environments, base_cases.get(case.id))

    def keep(trial: Trial) -> None:
        # Stop if the disk is full, and do not blame the case. A full disk makes a timed case fail,
        # and a count be skipped as if there were no counter.
        statuses = {error.status for error in trial.errors.values()}
        if "failed" in statuses or (statuses and isinstance(trial, CountTrial)):
            supervisor.workspace.require_room()
        blamed = trial.blame_unusable_gpu()
        results = {side: trial.result(side) for side in environments}
        for side in blamed:
            results[side] = replace(results[side], details={"infrastructure": True})
        measured.results[trial.case.id] = results
        if journal:
            journal.add(results["head"])

    to_time = [case for case in cases if case.timed and case.id not in measured.results]
    to_count = [case for case in cases if case.counted and not _is_counted(measured, case)]
    if supervisor.compares:
        from benchgate.execution.trials.comparing import compare_trials  # Imports scipy.

        trials, budget = [*map(open_trial, to_time)], supervisor.suite.budget
        if supervisor.workspace.job.changed:
            measured.warnings += skip_unaffected(supervisor, trials, progress)
            supervisor.side_servers.traced = False
            supervisor.side_servers.close()
        share, limits = expansion.error_share, expansion.acceptances.limits
        for pair in compare_trials(trials, progress, budget, share, least_rounds, limits):
            measured.pairs[pair.trial.case.id] = pair
            rank(pair.trial)
            keep(pair.trial)
        measured.warnings += [
            f"Each round had to repeat slow imports, because importing {hazard}."
            for hazard in sorted(supervisor.side_servers.hazards)
        ]
    else:
        started, resumed = time.monotonic(), len(measured.results)
        for done, case in enumerate(to_time):
            left = (time.monotonic() - started) / max(1, done) * (len(to_time) - done)
            text = f"{time_left(left)}; {case.label}" if done else case.label
            progress(text, resumed + done, len(cases))
            trial = open_trial(replace(case, counted=()))  # Its result has no counts yet.
            trial.pilot()
            trial.run_alone()
            rank(trial)
            keep(trial)

    for case in to_count:
        timings = measured.results.get(case.id, {})
        measured.counts[case.id] = CountTrial(
            supervisor, case, environments, base_cases.get(case.id), timings
        )
    for counted in run_counts(supervisor, [*measured.counts.values()], progress):
        keep(counted)
    return measured


def prebuild(supervisor: Supervisor, cases: Sequence[Case], progress: Progress) -> Iterator[str]:
    """Have each kind do the work that its cases share, and yield a warning where that failed.

    The cases that a failure concerns then fail by themselves, each with its own reason.
    """
    wanted = [case for case in cases if case.prebuild]
    for kind in dict.fromkeys(case.kind for case in wanted):
        for side in supervisor.sides:
            progress(f"building the {kind} cases", 0, len(cases))
            try:
                supervisor.runner(kind).prebuild(side, [c for c in wanted if c.kind == kind])
            except CaseError as error:
                yield f"Building {side}'s {kind} cases together did not finish: {error.reason}"


def _is_counted(measured: Measured, case: Case) -> bool:
    """Return whether the journal's result for a case is one that came after counting it."""
    result = measured.results.get(case.id, {}).get("head")
    if result is None:
        return False
    return bool(result.case.counted) or any(m.metric.name in COUNTED for m in result.measurements)
