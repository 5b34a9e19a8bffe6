"""A shard's raw samples as a table, and back."""

from collections import defaultdict
from typing import Any

import pyarrow as pa

from benchgate.records.result import Sample
from benchgate.records.run import RunInfo, Shard
from benchgate.store.parquet import build_table
from benchgate.store.schema import SAMPLES

Samples = dict[tuple[str, str, str], list[Sample]]
"""By case id, side and metric."""


def as_count(value: int | float) -> int | None:
    """What the ``count`` column holds beside ``value``, which rounds integers above 2**53."""
    return value if isinstance(value, int) and 0 <= value < 2**64 else None


def samples_table(info: RunInfo, shard: Shard) -> pa.Table:
    columns: dict[str, list[Any]] = defaultdict(list)
    for result in shard.results:
        for measurement in result.measurements:
            samples = measurement.samples
            columns["run_id"] += [info.id] * len(samples)
            columns["target"] += [shard.attempt.target] * len(samples)
            columns["case_id"] += [result.case.id] * len(samples)
            columns["side"] += [result.side] * len(samples)
            columns["metric"] += [measurement.metric.name] * len(samples)
            columns["round"] += [sample.round for sample in samples]
            columns["value"] += [sample.value for sample in samples]
            columns["count"] += [as_count(sample.value) for sample in samples]
            columns["loops"] += [sample.loops for sample in samples]
            columns["disturbed"] += [sample.disturbed for sample in samples]
    return build_table(SAMPLES, columns)


def samples_from(table: pa.Table) -> Samples:
    names = ("case_id", "side", "metric", "round", "value", "count", "loops", "disturbed")
    samples: Samples = defaultdict(list)
    for row in zip(*(table[name].to_pylist() for name in names), strict=True):
        case_id, side, metric, number, value, count, loops, disturbed = row
        sample = Sample(number, value if count is None else count, loops, disturbed)
        samples[case_id, side, metric].append(sample)
    return samples
