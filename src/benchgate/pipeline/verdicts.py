"""Completing a comparison with what the two suites and checkouts show."""

import dataclasses
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path

from benchgate.execution.processes.supervisor import Supervisor
from benchgate.pipeline.expanding import Expansion, named_gates
from benchgate.pipeline.expecting import loosened_expectations
from benchgate.pipeline.rerun import reproduce_commands
from benchgate.records.case import Case
from benchgate.records.comparison import Comparison
from benchgate.records.metric import DEVICE_TIME, METRICS, TIME, Metric
from benchgate.records.suite import Suite

_SETTINGS = ("threshold", "count_threshold", "gated_metrics", "budget")


def complete_verdicts(
    supervisor: Supervisor, expansion: Expansion, measured: Sequence[Comparison]
) -> tuple[Comparison, ...]:
    known = expansion.base_cases
    places = {case.id: place for place, case in enumerate(expansion.cases)}
    revisions = {side: subject.revision for side, subject in supervisor.sides.items()}
    commands = reproduce_commands(supervisor.workspace.job, revisions, expansion.cases)
    comparisons = []
    for comparison in sorted(measured, key=lambda comparison: places[comparison.case.id]):
        case = comparison.case
        if known is not None:
            comparison = _against_base_suite(comparison, known.get(case.id))
        escaped = has_escaped(comparison, (known or {}).get(case.id))
        comparisons.append(
            dataclasses.replace(comparison, reproduce=commands[case.id], escaped=escaped)
        )
    return (*comparisons, *only_in_base(supervisor.suite, expansion))


def only_in_base(suite: Suite, expansion: Expansion) -> Iterator[Comparison]:
    """The cases, and the metrics of cases, that base's suite has and head's lacks."""
    removed = partial(Comparison, verdict="removed", threshold=suite.threshold, escaped=True)
    for case in expansion.missing:
        if expansion.failure:
            yield Comparison(case, _main_metric(case), "failed", expansion.failure, suite.threshold)
        else:
            yield removed(case, _main_metric(case), reason="only base's suite has it")
    for case in expansion.cases:
        before = (expansion.base_cases or {}).get(case.id, case)
        for name in sorted(_metrics(before) - _metrics(case)):
            reason = "only base's suite measures this metric"
            yield removed(case, METRICS[name], reason=reason, gated=name in suite.gated_metrics)


def has_escaped(comparison: Comparison, before: Case | None) -> bool:
    """``before`` is the case as base's own suite has it."""
    if comparison.verdict != "skipped":
        return comparison.verdict == "new" and before is not None
    if comparison.reason.startswith("only head skips it"):
        return True
    # Both sides run head's benchmarks, so a skip that head adds to one is a skip on both.
    case = comparison.case
    return before is not None and (before.source, before.requires) != (case.source, case.requires)


def doubts(
    supervisor: Supervisor,
    expansion: Expansion,
    comparisons: Sequence[Comparison],
    files: Collection[str],
) -> Iterator[str]:
    """Name each way in which a change could have escaped. ``files`` are those that base used."""
    known = expansion.base_cases or {}
    lost = {c.case.id: c.case for c in comparisons if c.verdict == "new" and c.case.id in known}
    if lost:
        yield (
            f"Base's suite has {len(lost)} of the new cases, such as "
            f"{next(iter(lost.values())).label}, but they raised on base and were not compared."
        )
    measured = {c.metric.name for c in comparisons if c.verdict != "skipped"}
    measured |= {name.partition("[")[0] for name in measured}  # rate[a] answers for rate.
    for name in named_gates(supervisor):
        if name not in {*measured, TIME.name, DEVICE_TIME.name}:
            yield f"{name} is gated, but no case has it."
    before, after = (supervisor.sides[side].suite for side in supervisor.sides)
    for setting in _SETTINGS if before and after else ():
        if (old := getattr(before, setting)) != (new := getattr(after, setting)):
            ruling = " Base's applies." * supervisor.workspace.job.judged_by_base
            yield f"Head changes the suite's {setting} from {old} to {new}.{ruling}"
    yield from loosened_expectations(before, after)
    yield from _same_code(supervisor, files, any(c.rounds for c in comparisons))


def _metrics(case: Case) -> set[str]:
    return {*case.counted, *[TIME.name] * case.timed}


def _main_metric(case: Case) -> Metric:
    return TIME if case.timed else METRICS[case.counted[0]]


def _same_code(supervisor: Supervisor, used: Collection[str], compared: bool) -> Iterator[str]:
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


def _against_base_suite(comparison: Comparison, before: Case | None) -> Comparison:
    """A case that head adds is new, unless it shows that the code under test changed."""
    if before is None and comparison.verdict in ("unchanged", "inconclusive"):
        reason = f"only head's suite has it; on base's code, {comparison.reason}"
        return dataclasses.replace(comparison, verdict="new", reason=reason)
    case = comparison.case
    edited = before and before.source != case.source and comparison.metric == _main_metric(case)
    if edited and not any(each.startswith("base ran its own") for each in comparison.warnings):
        warning = "the benchmark itself was edited, and both sides ran head's version"
        return dataclasses.replace(comparison, warnings=(*comparison.warnings, warning))
    return comparison
