"""A shard's results as a table, and back: a row for each case, side and metric."""

import json
from itertools import groupby
from typing import Any

import pyarrow as pa

from benchgate.records.case import Case
from benchgate.records.environment import Environment
from benchgate.records.metric import Metric
from benchgate.records.result import Measurement, Result
from benchgate.records.rows import Row, shard_rows
from benchgate.records.run import RunInfo, Shard
from benchgate.store.parquet import build_table
from benchgate.store.samples import Samples, as_count
from benchgate.store.schema import RESULTS

_Columns = dict[str, Any]

_MICROSECONDS = 1_000_000


def results_table(info: RunInfo, shard: Shard) -> pa.Table:
    run = {
        "run_id": info.id,
        "suite": info.suite,
        "mode": info.mode,
        "started_at": round(info.started_at.timestamp() * _MICROSECONDS),
        "target": shard.attempt.target,
        "shard": shard.attempt.shard,
        "attempt": shard.attempt.number,
    }
    sides = {side: _environment_columns(found) for side, found in shard.environments.items()}
    rows = [run | sides.get(row.result.side, {}) | _row_columns(row) for row in shard_rows(shard)]
    return build_table(RESULTS, rows)


def results_from(table: pa.Table, samples: Samples) -> tuple[Result, ...]:
    # A result has no timestamps, and converting them would import pandas.
    rows = table.drop_columns(["started_at", "committed_at"]).to_pylist()
    groups = groupby(rows, lambda row: (row["case_id"], row["side"]))
    return tuple(_result(list(group), samples) for _, group in groups)


def _row_columns(row: Row) -> _Columns:
    result, case = row.result, row.result.case
    columns: _Columns = {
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
        "metric": row.metric,
    }
    if measurement := row.measurement:
        columns |= {
            "unit": measurement.metric.unit,
            "direction": measurement.metric.better,
            "exact": measurement.metric.exact,
            "method": measurement.method,
            "value": float(measurement.value),
            "count": as_count(measurement.value),
            "spread": measurement.spread,
            "rounds": measurement.rounds,
        }
    if comparison := row.comparison:
        columns |= {name: getattr(comparison, name) for name in ("verdict", "ratio", "low", "high")}
    return columns


def _environment_columns(environment: Environment) -> _Columns:
    software = environment.software
    row: _Columns = {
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


def _result(rows: list[_Columns], samples: Samples) -> Result:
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
        if row["value"] is not None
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
