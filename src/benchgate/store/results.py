"""A shard's results as a table, and back: a row for each case, side and metric."""

import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import pyarrow as pa

from benchgate.records.case import Case
from benchgate.records.comparison import Comparison
from benchgate.records.environment import Environment
from benchgate.records.metric import Metric
from benchgate.records.result import Measurement, Result
from benchgate.records.run import RunInfo, Shard
from benchgate.store.parquet import build_table
from benchgate.store.samples import Samples, as_count
from benchgate.store.schema import RESULTS

_Row = dict[str, Any]
_MICROSECONDS = 1_000_000


def results_table(info: RunInfo, shard: Shard) -> pa.Table:
    rows = list(_rows(info, shard))
    return build_table(RESULTS, {name: [row.get(name) for row in rows] for name in RESULTS.names})


def results_from(table: pa.Table, samples: Samples) -> tuple[Result, ...]:
    # Converting timestamps may import pandas, and a result has none.
    rows = table.drop_columns(["started_at", "committed_at"]).to_pylist()
    groups = groupby(rows, lambda row: (row["case_id"], row["side"]))
    return tuple(_result(list(group), samples) for _, group in groups)


def _rows(info: RunInfo, shard: Shard) -> Iterator[_Row]:
    run = {
        "run_id": info.id,
        "suite": info.suite,
        "mode": info.mode,
        "started_at": round(info.started_at.timestamp() * _MICROSECONDS),
        "target": shard.attempt.target,
        "shard": shard.attempt.shard,
        "attempt": shard.attempt.number,
    }
    machines = {side: _environment_columns(found) for side, found in shard.environments.items()}
    compared: dict[str, dict[str, Comparison]] = defaultdict(dict)
    for comparison in shard.comparisons:
        compared[comparison.case.id][comparison.metric.name] = comparison
    in_head = {result.case.id for result in shard.results if result.side == "head"}

    for result in shard.results:
        row = run | machines.get(result.side, {}) | _result_columns(result)
        # A verdict is on one side's row only, so that counting rows counts verdicts.
        has_verdicts = result.side == "head" or result.case.id not in in_head
        verdicts = compared[result.case.id] if has_verdicts else {}
        for measurement in result.measurements:
            verdict = _verdict_columns(verdicts.get(measurement.metric.name))
            yield row | _measurement_columns(measurement) | verdict
        if not result.measurements:
            yield row | _verdict_columns(next(iter(verdicts.values()), None))


def _result_columns(result: Result) -> _Row:
    case = result.case
    return {
        "case_id": case.id,
        "kind": case.kind,
        "group": case.group,
        "name": case.name,
        "params": json.dumps(case.params),
        "token": case.token,
        "threads": case.threads,
        "requires": json.dumps(case.requires),
        "timeout": case.timeout,
        "threshold": case.threshold,
        "source": case.source,
        "side": result.side,
        "status": result.status,
        "reason": result.reason,
        "warnings": json.dumps(result.warnings),
        "details": json.dumps(result.details),
    }


def _measurement_columns(measurement: Measurement) -> _Row:
    return {
        "metric": measurement.metric.name,
        "unit": measurement.metric.unit,
        "direction": measurement.metric.better,
        "exact": measurement.metric.exact,
        "method": measurement.method,
        "value": measurement.value,
        "count": as_count(measurement.value),
        "spread": measurement.spread,
        "rounds": measurement.rounds,
    }


def _verdict_columns(comparison: Comparison | None) -> _Row:
    if comparison is None:
        return {}
    return {name: getattr(comparison, name) for name in ("verdict", "ratio", "low", "high")}


def _environment_columns(environment: Environment) -> _Row:
    software = environment.software
    row: _Row = {
        "fingerprint": environment.fingerprint,
        "hostname": environment.host.hostname,
        "cpu": environment.host.cpu,
        "python": software.python,
        "torch": software.torch,
        "torch_commit": software.torch_commit,
        "cuda": software.cuda,
        "rocm": software.rocm,
    }
    if environment.gpus:
        row |= {"gpu": environment.gpus[0].model, "gpu_driver": environment.gpus[0].driver}
    if revision := environment.revision:
        row |= {
            "commit": revision.commit,
            "committed_at": revision.committed_at * _MICROSECONDS,
            "dirty": revision.dirty,
            "branch": revision.branch,
            "repository": revision.repository,
        }
    return row


def _result(rows: list[_Row], samples: Samples) -> Result:
    first = rows[0]
    case = Case(
        kind=first["kind"],
        group=first["group"],
        name=first["name"],
        params=json.loads(first["params"]),
        threads=first["threads"],
        requires=tuple(json.loads(first["requires"])),
        timeout=first["timeout"],
        threshold=first["threshold"],
        source=first["source"],
        id=first["case_id"],
    )
    measurements = tuple(
        Measurement(
            metric=Metric(row["metric"], row["unit"], row["direction"], row["exact"]),
            method=row["method"],
            value=row["value"] if row["count"] is None else row["count"],
            spread=row["spread"],
            rounds=row["rounds"],
            samples=tuple(samples.get((case.id, row["side"], row["metric"]), ())),
        )
        for row in rows
        if row["metric"] is not None
    )
    return Result(
        case=case,
        status=first["status"],
        side=first["side"],
        reason=first["reason"],
        measurements=measurements,
        warnings=tuple(json.loads(first["warnings"])),
        details=json.loads(first["details"]),
    )
