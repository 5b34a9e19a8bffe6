"""A shard as flat rows, from which its Parquet file, its CSV and its scribe entries are made."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from benchgate.records.comparison import Comparison
from benchgate.records.environment import Environment
from benchgate.records.result import Measurement, Result
from benchgate.records.run import RunInfo, Shard

Row = dict[str, Any]
"""Python values by column name. A column that does not apply to the row is absent."""


def shard_rows(info: RunInfo, shard: Shard) -> Iterator[Row]:
    """Yield a row for each case, side and metric that has a measurement or a verdict.

    A metric can have a verdict alone, as when counting failed in a case that was timed. A result
    that measured nothing at all has one row, with no metric and with the case's first verdict.
    """
    run: Row = {"run_id": info.id, "suite": info.suite, "mode": info.mode}
    attempt = shard.attempt
    run |= {"target": attempt.target, "shard": attempt.shard, "attempt": attempt.number}
    sides = {side: _environment(found) for side, found in shard.environments.items()}
    compared: dict[str, dict[str, Comparison]] = defaultdict(dict)
    for comparison in shard.comparisons:
        compared[comparison.case.id][comparison.metric.name] = comparison
    in_head = {result.case.id for result in shard.results if result.side == "head"}
    for result in shard.results:
        # A verdict is on one side's row only, so that counting rows counts verdicts.
        has_verdicts = result.side == "head" or result.case.id not in in_head
        verdicts = compared.pop(result.case.id, {}) if has_verdicts else {}
        row = run | sides.get(result.side, {}) | _result(result)
        if not result.measurements:
            yield row | _verdict(next(iter(verdicts.values()), None))
            continue
        for found in result.measurements:
            yield row | _measurement(found) | _verdict(verdicts.pop(found.metric.name, None))
        for metric, comparison in verdicts.items():
            yield row | {"metric": metric} | _verdict(comparison)


def _result(result: Result) -> Row:
    return {
        "case_id": result.case.id,
        **_fields(result.case, "kind", "group", "name", "params", "token", "source"),
        **_fields(result.case, "threads", "requires", "timeout", "threshold"),
        **_fields(result, "side", "status", "reason", "warnings", "details"),
    }


def _measurement(measurement: Measurement) -> Row:
    metric = measurement.metric
    row = _fields(measurement, "method", "value", "spread", "rounds")
    row |= _fields(metric, "unit", "exact")
    return row | {"metric": metric.name, "direction": metric.better}


def _verdict(comparison: Comparison | None) -> Row:
    if comparison is None:
        return {}
    row = _fields(comparison, "verdict", "ratio", "low", "high", "gated")
    return row | {"verdict_reason": comparison.reason, "verdict_threshold": comparison.threshold}


def _environment(environment: Environment) -> Row:
    row = _fields(environment, "fingerprint", "ci") | _fields(environment.host, "hostname", "cpu")
    row |= _fields(environment.software, "python", "torch", "torch_commit", "cuda", "rocm")
    if environment.gpus:
        row |= {"gpu": environment.gpus[0].model, "gpu_driver": environment.gpus[0].driver}
    if revision := environment.revision:
        row |= _fields(revision, "commit", "committed_at", "dirty", "branch", "repository")
    return row


def _fields(record: object, *names: str) -> Row:
    return {name: getattr(record, name) for name in names}
