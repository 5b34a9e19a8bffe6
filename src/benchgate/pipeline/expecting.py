"""Holding a shard's results against the suite's expectations."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from benchgate.analysis.expectations import check_all, check_one, counts_of, row_name
from benchgate.execution.supervisor import Supervisor
from benchgate.pipeline.expanding import Expansion
from benchgate.records.expectation import Check, Expectation
from benchgate.records.result import Result
from benchgate.suite.expectations import read_expectations


def check_expectations(
    supervisor: Supervisor, expansion: Expansion, results: Sequence[Result]
) -> tuple[Check, ...]:
    suite = supervisor.suite
    if suite.expectations is None:
        return ()
    rows = read_expectations(suite.path.parent / suite.expectations)
    return tuple(shard_checks(rows, expansion, results, supervisor.workspace.job.attempt.shard))


def shard_checks(
    rows: Sequence[Expectation], expansion: Expansion, results: Sequence[Result], shard: int
) -> Iterator[Check]:
    """A row is checked where its case was measured; the first shard has those of no case."""
    head = {result.case.id: result for result in results if result.side == "head"}
    measured = defaultdict(list)
    for case in expansion.cases:
        for metric in case.counted:
            measured[row_name(case), metric].append(head[case.id])
    elsewhere = {(row_name(case), name) for case in expansion.elsewhere for name in case.counted}
    for row in rows:
        key = row.name, row.metric
        if key not in measured and key not in elsewhere and shard == 0:
            yield check_one(row, None)
        for result in measured.get(key, ()):
            check = check_one(row, counts_of(result).get(key))
            # Any other skip fails: a machine that lost its counter must not pass the gate.
            no_gpu = result.status == "skipped" and result.reason.startswith("needs a GPU")
            yield replace(check, finding="SKIPPED") if no_gpu else check
    covered = {(row.name, row.metric) for row in rows}
    for result in head.values():
        yield from check_all((), {k: n for k, n in counts_of(result).items() if k not in covered})
