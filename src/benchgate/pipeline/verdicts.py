"""Completing a comparison with what the two suites and checkouts show."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from benchgate.execution.processes.supervisor import Supervisor
from benchgate.execution.trials.trial import Trial
from benchgate.pipeline.expanding import Expansion, named_gates
from benchgate.pipeline.expecting import loosened_expectations
from benchgate.pipeline.files_used import file_warnings
from benchgate.pipeline.rerun import reproduce_commands
from benchgate.records.case import Case
from benchgate.records.comparison import Comparison
from benchgate.records.metric import DEVICE_TIME, METRICS, TIME, Metric
from benchgate.records.reasons import Reason, code_of
from benchgate.records.suite import GATE_SETTINGS, Suite


def complete_verdicts(
    supervisor: Supervisor, expansion: Expansion, measured: Sequence[Comparison]
) -> tuple[Comparison, ...]:
    """Put the verdicts in the suite's order, mark new cases, and add the removed ones."""
    known = expansion.base_cases
    places = {case.id: place for place, case in enumerate(expansion.cases)}
    revisions = {side: setup.revision for side, setup in supervisor.sides.items()}
    commands = reproduce_commands(supervisor.workspace.job, revisions, expansion.cases)
    comparisons = []
    for comparison in sorted(measured, key=lambda comparison: places[comparison.case.id]):
        before = (known or {}).get(comparison.case.id)
        # Call an added case new, unless measuring it on base's code showed a change.
        if known is not None and not before and comparison.verdict in ("unchanged", "inconclusive"):
            reason = Reason.CASE_ADDED(why=comparison.reason)
            comparison = replace(comparison, verdict="new", reason=reason)
        escaped = has_escaped(comparison, before)
        comparisons.append(
            replace(comparison, reproduce=commands[comparison.case.id], escaped=escaped)
        )
    return (*comparisons, *only_in_base(supervisor.suite, expansion))


def only_in_base(suite: Suite, expansion: Expansion) -> Iterator[Comparison]:
    """Yield a verdict for each case, and each metric of a case, that only base's suite has."""
    removed = partial(Comparison, verdict="removed", threshold=suite.threshold, escaped=True)
    for case in expansion.missing:
        if expansion.failure:
            yield Comparison(case, _main_metric(case), "failed", expansion.failure, suite.threshold)
        else:
            yield removed(case, _main_metric(case), reason=Reason.CASE_REMOVED())
    for case in expansion.cases:
        before = (expansion.base_cases or {}).get(case.id, case)
        for name in sorted(_metrics(before) - _metrics(case)):
            gated = name in suite.gated_metrics
            yield removed(case, METRICS[name], reason=Reason.METRIC_REMOVED(), gated=gated)


def has_escaped(comparison: Comparison, before: Case | None) -> bool:
    """Return whether head kept a case from being compared. ``before`` is base's version of it."""
    if comparison.verdict != "skipped":
        return comparison.verdict == "new" and before is not None
    if code_of(comparison.reason) is Reason.ONLY_HEAD_SKIPS:
        return True
    # Both sides run head's benchmarks, so a skip that head adds to one is a skip on both.
    case = comparison.case
    return before is not None and (before.source, before.requires) != (case.source, case.requires)


def gate_warnings(
    supervisor: Supervisor,
    expansion: Expansion,
    comparisons: Sequence[Comparison],
    trials: Sequence[Trial],
) -> Iterator[str]:
    """Yield a warning for each way in which a slowdown could have passed the gate unseen."""
    known = expansion.base_cases or {}
    lost = {c.case.id: c.case for c in comparisons if c.verdict == "new" and c.case.id in known}
    if lost:
        yield (
            f"Base's suite has {len(lost)} of the new cases, such as "
            f"{next(iter(lost.values())).label}, but they raised on base and were not compared."
        )
    measured = {c.metric.name for c in comparisons if c.verdict != "skipped"}
    measured |= {name.partition("[")[0] for name in measured}  # A gate on rate covers rate[a].
    for name in named_gates(supervisor):
        if name not in {*measured, TIME.name, DEVICE_TIME.name}:
            yield f"{name} is gated, but no case has it."
    before, after = (setup.suite for setup in supervisor.sides.values())
    for setting in GATE_SETTINGS if before and after else ():
        if (old := getattr(before, setting)) != (new := getattr(after, setting)):
            ruling = " Base's applies." * supervisor.workspace.job.judged_by_base
            yield f"Head changes the suite's {setting} from {old} to {new}.{ruling}"
    if before and after and (edited := before.env.items() ^ after.env.items()):
        names = ", ".join(sorted({name for name, _ in edited}))
        yield f"Head changes {names} in the suite's env, and each side ran with its own."
    yield from loosened_expectations(before, after)
    yield from file_warnings(supervisor, trials, any(c.rounds for c in comparisons))


def _metrics(case: Case) -> set[str]:
    return {*case.counted, *[TIME.name] * case.timed}


def _main_metric(case: Case) -> Metric:
    return TIME if case.timed else METRICS[case.counted[0]]
