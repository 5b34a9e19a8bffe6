"""A shard's raw samples as a table, and back."""

from collections import defaultdict

import numpy as np
import pyarrow as pa

from benchgate.records.result import Sample
from benchgate.records.run import RunInfo, Shard
from benchgate.store.parquet import build_table
from benchgate.store.schema import SAMPLES

Samples = dict[tuple[str, str, str], list[Sample]]
"""By case id, side and metric."""


def as_count(value: int | float) -> int | None:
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
        "count": [as_count(sample.value) for sample in samples],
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
