"""A shard's results as a table, and back: a row for each case, side and metric."""

import json
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np
import pyarrow as pa

from benchgate.records.case import Case
from benchgate.records.environment import Environment
from benchgate.records.metric import Metric
from benchgate.records.result import Measurement, Result, Side
from benchgate.records.rows import shard_rows
from benchgate.records.run import RunInfo, Shard
from benchgate.store.parquet import build_columns, build_table
from benchgate.store.samples import Samples, as_count
from benchgate.store.schema import RESULTS

_Row = dict[str, Any]
_Readers = Mapping[str, Callable[[Any], Any]]
"""For each column, how a record gives its value. A dict a row is too slow for a large suite."""

_MICROSECONDS = 1_000_000
_SIDES: tuple[Side, ...] = ("base", "head")
_CASE: _Readers = {
    "case_id": attrgetter("id"),
    **{name: attrgetter(name) for name in ("kind", "group", "name", "token", "source")},
    **{name: attrgetter(name) for name in ("threads", "timeout", "threshold")},
    "params": lambda case: json.dumps(case.params),
    "requires": lambda case: json.dumps(case.requires) if case.requires else "[]",
}
_RESULT: _Readers = {
    **{name: attrgetter(name) for name in ("side", "status", "reason")},
    "warnings": lambda result: json.dumps(result.warnings) if result.warnings else "[]",
    "details": lambda result: json.dumps(result.details) if result.details else "{}",
}
_MEASUREMENT: _Readers = {
    "metric": attrgetter("metric.name"),
    "unit": attrgetter("metric.unit"),
    "direction": attrgetter("metric.better"),
    "exact": attrgetter("metric.exact"),
    **{name: attrgetter(name) for name in ("method", "value", "spread", "rounds")},
    "count": lambda measurement: as_count(measurement.value),
}
_COMPARISON: _Readers = {name: attrgetter(name) for name in ("verdict", "ratio", "low", "high")}


def results_table(info: RunInfo, shard: Shard) -> pa.Table:
    rows = list(shard_rows(shard))
    results = [result for result, _, _ in rows]
    base, head = (_side_columns(info, shard, side) for side in _SIDES)
    columns = build_columns(
        RESULTS,
        {name: [base.get(name), head.get(name)] for name in base | head},
        [_SIDES.index(result.side) for result in results],
    )
    columns |= _columns(_CASE, [result.case for result in results]) | _columns(_RESULT, results)
    columns |= _columns(_MEASUREMENT, [measurement for _, measurement, _ in rows])
    columns |= _columns(_COMPARISON, [comparison for _, _, comparison in rows])
    return build_table(RESULTS, columns, len(rows))


def results_from(table: pa.Table, samples: Samples) -> tuple[Result, ...]:
    # Converting timestamps may import pandas, and a result has none.
    rows = table.drop_columns(["started_at", "committed_at"]).to_pylist()
    groups = groupby(rows, lambda row: (row["case_id"], row["side"]))
    return tuple(_result(list(group), samples) for _, group in groups)


def _columns(readers: _Readers, records: Sequence[Any]) -> dict[str, pa.Array]:
    """Each record is read once, however many rows it is in. None gives nulls."""
    identities = np.fromiter(map(id, records), np.uintp, len(records))
    _, first, rows = np.unique(identities, return_index=True, return_inverse=True)
    distinct = [records[position] for position in first.tolist()]
    columns = {
        name: [None if record is None else read(record) for record in distinct]
        for name, read in readers.items()
    }
    return build_columns(RESULTS, columns, rows)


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
