"""A shard's results as a table, and back: a row for each case, side and metric."""

import json
from itertools import groupby

import pyarrow as pa

from benchgate.records.case import Case
from benchgate.records.metric import Metric
from benchgate.records.result import Measurement, Result
from benchgate.records.rows import Row, shard_rows
from benchgate.records.run import RunInfo, Shard
from benchgate.store.parquet import build_table
from benchgate.store.samples import Samples, as_count
from benchgate.store.schema import RESULTS

_MICROSECONDS = 1_000_000
_JSON_COLUMNS = ("params", "requires", "warnings", "details")


def results_table(info: RunInfo, shard: Shard) -> pa.Table:
    rows = list(shard_rows(info, shard))
    for row in rows:
        row |= {name: json.dumps(row[name]) for name in _JSON_COLUMNS}
        row["started_at"] = round(info.started_at.timestamp() * _MICROSECONDS)
        if "committed_at" in row:
            row["committed_at"] *= _MICROSECONDS
        if "value" in row:
            row |= {"value": float(row["value"]), "count": as_count(row["value"])}
    return build_table(RESULTS, rows)


def results_from(table: pa.Table, samples: Samples) -> tuple[Result, ...]:
    # A result has no timestamps, and converting them would import pandas.
    rows = table.drop_columns(["started_at", "committed_at"]).to_pylist()
    groups = groupby(rows, lambda row: (row["case_id"], row["side"]))
    return tuple(_result(list(group), samples) for _, group in groups)


def _result(rows: list[Row], samples: Samples) -> Result:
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
