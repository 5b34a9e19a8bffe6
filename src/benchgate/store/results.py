"""A shard's results and raw samples as tables, and back."""

import json
from collections import defaultdict
from itertools import groupby

import numpy as np
import pyarrow as pa

from benchgate.records.case import Case
from benchgate.records.metric import Metric
from benchgate.records.result import Measurement, Result, Sample
from benchgate.records.rows import Row, shard_rows
from benchgate.records.run import RunInfo, Shard
from benchgate.store.parquet import build_table
from benchgate.store.schema import RESULTS, SAMPLES

_MICROSECONDS = 1_000_000
_JSON_COLUMNS = ("params", "requires", "warnings", "details")
Samples = dict[tuple[str, str, str], list[Sample]]
"""By case id, side and metric."""


def results_table(info: RunInfo, shard: Shard) -> pa.Table:
    """Return a row for each case, side and metric."""
    rows = list(shard_rows(info, shard))
    for row in rows:
        row |= {name: json.dumps(row[name]) for name in _JSON_COLUMNS}
        row["started_at"] = round(info.started_at.timestamp() * _MICROSECONDS)
        if "committed_at" in row:
            row["committed_at"] *= _MICROSECONDS
        if "value" in row:
            row |= {"value": float(row["value"]), "count": _as_count(row["value"])}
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


def _as_count(value: int | float) -> int | None:
    """Return the value if it fits the ``count`` column, which is exact where ``value`` rounds."""
    return value if isinstance(value, int) and 0 <= value < 2**64 else None


def samples_table(info: RunInfo, shard: Shard) -> pa.Table:
    measured = [(result, found) for result in shard.results for found in result.measurements]
    run = {"run_id": info.id, "target": shard.attempt.target}
    keys = [
        run | {"case_id": result.case.id, "side": result.side, "metric": found.metric.name}
        for result, found in measured
    ]
    # Each measurement's row is repeated once for each of its samples, and then filled in.
    repeats = np.array([len(found.samples) for _, found in measured], int)
    table = build_table(SAMPLES, keys).take(np.arange(len(keys)).repeat(repeats))
    samples = [sample for _, found in measured for sample in found.samples]
    columns = {name: table[name] for name in table.column_names} | {
        "round": [sample.round for sample in samples],
        "value": [float(sample.value) for sample in samples],
        "count": [_as_count(sample.value) for sample in samples],
        "loops": [sample.loops for sample in samples],
        "disturbed": [sample.disturbed for sample in samples],
    }
    return pa.table(columns, schema=SAMPLES)


def samples_from(table: pa.Table) -> Samples:
    names = ("case_id", "side", "metric", "round", "value", "count", "loops", "disturbed")
    samples: Samples = defaultdict(list)
    for row in zip(*(table[name].to_pylist() for name in names), strict=True):
        case_id, side, metric, number, value, count, loops, disturbed = row
        sample = Sample(number, value if count is None else count, loops, disturbed)
        samples[case_id, side, metric].append(sample)
    return samples
