"""A shard's results as a table, and back: a row for each case, side and metric."""

import json
from collections.abc import Sequence
from itertools import chain, groupby
from typing import Any

import pyarrow as pa

from benchgate.records.case import Case
from benchgate.records.comparison import Comparison
from benchgate.records.environment import Environment
from benchgate.records.metric import Metric
from benchgate.records.result import Measurement, Result, Side
from benchgate.records.rows import shard_rows
from benchgate.records.run import RunInfo, Shard
from benchgate.store.parquet import build_columns, build_table
from benchgate.store.samples import Samples, as_count
from benchgate.store.schema import RESULTS

_Row = dict[str, Any]
_MICROSECONDS = 1_000_000


def results_table(info: RunInfo, shard: Shard) -> pa.Table:
    rows = list(shard_rows(shard))
    numbers = {id(result): number for number, result in enumerate(shard.results)}
    sides: tuple[Side, ...] = ("base", "head")
    columns = {
        **_columns(
            [_side_columns(info, shard, side) for side in sides],
            [sides.index(result.side) for result, _, _ in rows],
        ),
        **_columns(
            [_result_columns(result) for result in shard.results],
            [numbers[id(result)] for result, _, _ in rows],
        ),
        **_columns([_measurement_columns(measurement) for _, measurement, _ in rows]),
        **_columns([_verdict_columns(comparison) for _, _, comparison in rows]),
    }
    return build_table(RESULTS, columns, len(rows))


def results_from(table: pa.Table, samples: Samples) -> tuple[Result, ...]:
    # Converting timestamps may import pandas, and a result has none.
    rows = table.drop_columns(["started_at", "committed_at"]).to_pylist()
    groups = groupby(rows, lambda row: (row["case_id"], row["side"]))
    return tuple(_result(list(group), samples) for _, group in groups)


def _columns(parts: Sequence[_Row], rows: Sequence[int] | None = None) -> dict[str, pa.Array]:
    names = set(chain.from_iterable(parts))
    return build_columns(
        RESULTS, {name: [part.get(name) for part in parts] for name in names}, rows
    )


def _side_columns(info: RunInfo, shard: Shard, side: Side) -> _Row:
    run = {
        "run_id": info.id,
        "suite": info.suite,
        "mode": info.mode,
        "started_at": round(info.started_at.timestamp() * _MICROSECONDS),
        "target": shard.attempt.target,
        "shard": shard.attempt.shard,
        "attempt": shard.attempt.number,
    }
    environment = shard.environments.get(side)
    return run | (_environment_columns(environment) if environment else {})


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


def _measurement_columns(measurement: Measurement | None) -> _Row:
    if measurement is None:
        return {}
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
