"""Holding a shard's results against the suite's expectations."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from benchgate.analysis.expectations import (
    check_all,
    check_one,
    counts_of,
    loosenings,
    row_name,
    spelled_as,
)
from benchgate.execution.processes.supervisor import Supervisor
from benchgate.pipeline.expanding import Expansion
from benchgate.records.expectation import Check, Expectation
from benchgate.records.reasons import Reason, code_of
from benchgate.records.result import Result
from benchgate.records.suite import Suite
from benchgate.suite.expectations import ExpectationsFile

_MOST_WARNINGS = 10


def check_expectations(
    supervisor: Supervisor, expansion: Expansion, results: Sequence[Result]
) -> tuple[Check, ...]:
    suite = supervisor.suite
    # Today's expectations say nothing of an old commit.
    if suite.expectations is None or supervisor.workspace.job.current_benchmarks:
        return ()
    job, rows = supervisor.workspace.job, _rows(suite)
    if job.judged_by_base and (base := supervisor.sides["base"].suite) and base.expectations:
        rows = with_base_margins(_rows(base), rows)
    return tuple(shard_checks(rows, expansion, results, job.attempt.shard))


def with_base_margins(
    base: Sequence[Expectation], head: Sequence[Expectation]
) -> list[Expectation]:
    """Return head's rows, with no margin wider than it is on base."""
    margins = {(row.name, row.metric): row.margin for row in base}
    return [
        replace(row, margin=min(row.margin, margins.get((row.name, row.metric), row.margin)))
        for row in spelled_as(margins.keys(), head)
    ]


def loosened_expectations(base: Suite | None, head: Suite | None) -> Iterator[str]:
    """Warn of each expectation that head loosens, since head is held to its own values."""
    if base is None or head is None or base.expectations is None:
        return
    if head.expectations is None:
        yield f"Head drops the suite's expectations, {base.expectations}."
        return
    edits = list(loosenings(_rows(base), _rows(head)))
    yield from (f"Head {edit}." for edit in edits[:_MOST_WARNINGS])
    if more := len(edits[_MOST_WARNINGS:]):
        yield f"Head loosens {head.expectations} in {more:,} more places."


def _rows(suite: Suite) -> list[Expectation]:
    assert suite.expectations is not None
    return ExpectationsFile(suite.path.parent / suite.expectations).expectations


def shard_checks(
    rows: Sequence[Expectation], expansion: Expansion, results: Sequence[Result], shard: int
) -> Iterator[Check]:
    """Check the rows whose cases this shard measured. Shard 0 also reports the rows of no case."""
    head = {result.case.id: result for result in results if result.side == "head"}
    measured = defaultdict(list)
    for case in expansion.cases:
        for metric in case.counted:
            measured[row_name(case), metric].append(head[case.id])
    elsewhere = {(row_name(case), name) for case in expansion.elsewhere for name in case.counted}
    rows = spelled_as(measured.keys() | elsewhere, rows)
    for row in rows:
        key = row.name, row.metric
        if key not in measured and key not in elsewhere and shard == 0:
            yield check_one(row, None)
        for result in measured.get(key, ()):
            check = check_one(row, counts_of(result).get(key))
            # Only the lack of a GPU excuses a row: a machine that lost its counter must not pass.
            no_gpu = code_of(result.reason) in (Reason.NEEDS_GPU, Reason.GPU_UNUSABLE)
            no_gpu &= result.status == "skipped"
            yield replace(check, finding="SKIPPED") if no_gpu else check
    covered = {(row.name, row.metric) for row in rows}
    for result in head.values():
        yield from check_all((), {k: n for k, n in counts_of(result).items() if k not in covered})
