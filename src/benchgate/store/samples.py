"""A shard's raw samples as a table, and back."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from benchgate.records.result import Sample
from benchgate.records.run import RunInfo, Shard
from benchgate.store.parquet import build_columns, build_table
from benchgate.store.schema import SAMPLES

Samples = dict[tuple[str, str, str], list[Sample]]
"""By case id, side and metric."""


def as_count(value: int | float) -> int | None:
    """What the ``count`` column holds beside ``value``, which rounds integers above 2**53."""
    return value if isinstance(value, int) and 0 <= value < 2**64 else None


def samples_table(info: RunInfo, shard: Shard) -> pa.Table:
    measured = [(result, found) for result in shard.results for found in result.measurements]
    samples = [sample for _, found in measured for sample in found.samples]
    values = [sample.value for sample in samples]
    owners = np.arange(len(measured)).repeat(np.array([len(m.samples) for _, m in measured], int))
    shared: dict[str, Sequence[str]] = {
        "run_id": [info.id] * len(measured),
        "target": [shard.attempt.target] * len(measured),
        "case_id": [result.case.id for result, _ in measured],
        "side": [result.side for result, _ in measured],
        "metric": [found.metric.name for _, found in measured],
    }
    own: dict[str, Sequence[int | float | None]] = {
        "round": [sample.round for sample in samples],
        "value": values,
        "count": [None if type(value) is float else as_count(value) for value in values],
        "loops": [sample.loops for sample in samples],
        "disturbed": [sample.disturbed for sample in samples],
    }
    columns = build_columns(SAMPLES, shared, owners) | build_columns(SAMPLES, own)
    return build_table(SAMPLES, columns, len(samples))


def samples_from(table: pa.Table) -> Samples:
    names = ("case_id", "side", "metric", "round", "value", "count", "loops", "disturbed")
    samples: Samples = defaultdict(list)
    for row in zip(*(table[name].to_pylist() for name in names), strict=True):
        case_id, side, metric, number, value, count, loops, disturbed = row
        sample = Sample(number, value if count is None else count, loops, disturbed)
        samples[case_id, side, metric].append(sample)
    return samples
