"""Completing a comparison with what the two suites and checkouts show."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchgate.execution.processes.supervisor import Supervisor
from benchgate.execution.trials.trial import Trial
from benchgate.pipeline.expanding import Expansion, named_gates
from benchgate.pipeline.expecting import loosened_expectations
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
    yield from loosened_expectations(before, after)
    used = {file for trial in trials for file in trial.files.get("base", ())}
    yield from _file_warnings(supervisor, used, any(c.rounds for c in comparisons))


def _metrics(case: Case) -> set[str]:
    return {*case.counted, *[TIME.name] * case.timed}


def _main_metric(case: Case) -> Metric:
    return TIME if case.timed else METRICS[case.counted[0]]


def _file_warnings(supervisor: Supervisor, used: Collection[str], compared: bool) -> Iterator[str]:
    """Warn where the files that base ``used`` show that the sides ran the same code, or not."""
    base, head = supervisor.sides["base"], supervisor.sides["head"]
    if base.python != head.python:
        return
    if base.code.root == head.code.root:
        yield "Base and head have the same files."
        return
    if compared and not any(Path(file).is_relative_to(base.code.root) for file in used):
        yield (
            "No case imported anything from the checkouts, so both sides ran the same Python "
            "code. If the project is in neither the root nor src, set import_paths."
        )
    for file in sorted(map(Path, used)):
        if file.is_relative_to(head.code.root):
            name = file.relative_to(head.code.root)
            before = base.code.root / name
            if before.exists() and before.read_bytes() != file.read_bytes():
                yield (
                    f"{name} changed, but it is part of the benchmarks: both sides ran head's. "
                    "If it is code under test, add its folder to import_paths."
                )
        elif file.is_relative_to(base.code.root):
            name = file.relative_to(base.code.root)
            after = head.code.root / name
            among_benchmarks = any(after.is_relative_to(path) for path in head.code.shared)
            if among_benchmarks and after.exists() and after.read_bytes() != file.read_bytes():
                yield f"{name} changed, and each side ran its own: the benchmarks may differ."
