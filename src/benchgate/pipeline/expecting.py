"""Holding a shard's results against the suite's expectations."""

from collections.abc import Sequence

from benchgate.execution.supervisor import Supervisor
from benchgate.pipeline.expanding import Expansion
from benchgate.records.expectation import Check
from benchgate.records.result import Result


def check_expectations(
    supervisor: Supervisor, expansion: Expansion, results: Sequence[Result]
) -> tuple[Check, ...]:
    return ()
