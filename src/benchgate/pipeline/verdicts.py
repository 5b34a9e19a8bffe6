"""Completing a comparison with what the two suites and checkouts show."""

import dataclasses
import os
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchgate.execution.pair import Pair
from benchgate.execution.subjects import is_shipped
from benchgate.execution.supervisor import Supervisor
from benchgate.pipeline.expanding import Expansion
from benchgate.records.case import Case
from benchgate.records.comparison import Comparison, Verdict
from benchgate.records.metric import GATED_BY_DEFAULT, TIME


def collect_verdicts(
    supervisor: Supervisor, expansion: Expansion, pairs: Sequence[Pair]
) -> tuple[Comparison, ...]:
    known = expansion.base_cases
    comparisons = []
    for pair in pairs:
        case = pair.trial.case
        command = _reproduction(supervisor, case)
        for comparison in pair.comparisons():
            if known is not None:
                comparison = _against_base_suite(comparison, known.get(case.id))
            comparisons.append(dataclasses.replace(comparison, reproduce=command))
    verdict: Verdict = "failed" if expansion.failure else "removed"
    reason = expansion.failure or "only base's suite has it"
    comparisons += [
        Comparison(case, TIME, verdict, reason, supervisor.suite.threshold)
        for case in expansion.missing
    ]
    return tuple(comparisons)


def doubts(supervisor: Supervisor, expansion: Expansion, pairs: Sequence[Pair]) -> Iterator[str]:
    """Name each way in which a change could have escaped the comparison."""
    comparisons = [comparison for pair in pairs for comparison in pair.comparisons()]
    known = expansion.base_cases or {}
    if lost := [c for c in comparisons if c.verdict == "new" and c.case.id in known]:
        yield (
            f"Base's suite has {len(lost)} of the new cases, such as {lost[0].case.label}, but "
            "they raised on base and were not compared."
        )
    measured = {comparison.metric.name for comparison in comparisons}
    for name in supervisor.suite.gated_metrics:
        if name not in {*measured, *GATED_BY_DEFAULT}:
            yield f"{name} is gated, but no case has it."
    before, after = (supervisor.subjects[side].suite for side in supervisor.subjects)
    for setting in ("threshold", "gated_metrics", "budget") if before and after else ():
        if (old := getattr(before, setting)) != (new := getattr(after, setting)):
            yield f"Head changes the suite's {setting} from {old} to {new}."
    yield from _same_code(supervisor, pairs)


def _same_code(supervisor: Supervisor, pairs: Sequence[Pair]) -> Iterator[str]:
    base, head = supervisor.subjects["base"], supervisor.subjects["head"]
    if base.python != head.python:
        return
    if base.code.root == head.code.root:
        yield "Base and head have the same files."
        return
    used = {file for pair in pairs for file in pair.trial.files.get("base", ())}
    if any(pair.comparable for pair in pairs) and not any(
        Path(file).is_relative_to(base.code.root) for file in used
    ):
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
    if before and before.source != comparison.case.source and comparison.metric == TIME:
        warning = "the benchmark itself was edited, and both sides ran head's version"
        return dataclasses.replace(comparison, warnings=(*comparison.warnings, warning))
    return comparison


def _reproduction(supervisor: Supervisor, case: Case) -> str:
    job, subjects = supervisor.workspace.job, supervisor.subjects
    assert job.sides is not None
    path = Path(job.suite)
    words = ["benchgate", "pr", path.stem if is_shipped(path) else os.path.relpath(path)]
    for side, subject in subjects.items():
        if getattr(job.sides, side) and subject.revision:
            words += [f"--{side}", subject.revision.commit[:12]]
        if not subject.is_our_interpreter or job.sides.base is None:
            words += [f"--{side}-python", subject.python]
    if job.threshold:
        words += ["--threshold", str(job.threshold)]
    for name in job.gate:
        words += ["--gate", name]
    return shlex.join([*words, "--id", case.id])
