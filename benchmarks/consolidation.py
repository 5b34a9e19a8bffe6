"""The time to consolidate a million samples, however they are spread over cases.

The baseline is the plain way to keep the same samples: a dict for each, written with pyarrow.
"""

import argparse
import random
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

import pandas  # noqa: F401  (pyarrow would import it inside the baseline's time)
import pyarrow as pa
import pyarrow.parquet as pq
from stored_year import case, environment
from targets import report

from benchgate.records.comparison import Comparison
from benchgate.records.metric import TIME
from benchgate.records.result import Measurement, Result, Sample
from benchgate.records.run import Attempt, RunInfo, Shard
from benchgate.store.consolidate import SAMPLES_FILE, consolidate

SECONDS_A_MILLION = 5


def made_up(cases, samples, sides):
    generator, results, comparisons = random.Random(0), [], []
    for number in range(cases):
        one = case(number)
        for side in sides:
            taken = tuple(
                Sample(n % 5, generator.uniform(1e-6, 2e-6), 1000)
                for n in range(samples // cases // len(sides))
            )
            measurement = Measurement(TIME, "wall", taken[0].value, 0.01, 5, taken)
            results.append(Result(one, "ok", side, measurements=(measurement,)))
        if len(sides) == 2:
            ratio = generator.uniform(0.99, 1.01)
            numbers = (ratio, ratio - 0.005, ratio + 0.005, 1e-6, ratio * 1e-6, 5)
            comparisons.append(Comparison(one, TIME, "unchanged", "within 2%", 0.02, *numbers))
    environments = {side: environment(night, False) for night, side in enumerate(sides)}
    positions = {result.case.id: number for number, result in enumerate(results[:: len(sides)])}
    return Shard(Attempt(), environments, tuple(results), tuple(comparisons), positions=positions)


def plainly(shard, path):
    rows = [
        {
            "case_id": result.case.id,
            "side": result.side,
            "metric": found.metric.name,
            **vars(sample),
        }
        for result in shard.results
        for found in result.measurements
        for sample in found.samples
    ]
    pq.write_table(pa.Table.from_pylist(rows), path, compression="zstd")


def seconds(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def measure(cases, samples, sides):
    shard = made_up(cases, samples, sides)
    info = RunInfo("run", "suite", datetime.now(UTC), "pr" if len(sides) == 2 else "run")
    with tempfile.TemporaryDirectory() as name:
        ours = seconds(consolidate, info, shard, Path(name))
        plain = seconds(plainly, shard, Path(name) / "plain.parquet")
        assert pq.read_metadata(Path(name) / SAMPLES_FILE).num_rows == samples
    limit = SECONDS_A_MILLION * samples / 1e6
    what = f"{samples:,} samples of {cases:,} cases ({info.mode})"
    return what, f"{ours:.2f} s, {ours / plain:.1f}× plain", f"< {limit:g} s", ours < limit


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--thousands", type=int, default=1000, help="of samples")
    samples = parser.parse_args().thousands * 1000
    report(
        [
            measure(10, samples, ["head"]),
            measure(samples // 10, samples, ["head"]),
            measure(samples // 20, samples, ["base", "head"]),
        ]
    )


if __name__ == "__main__":
    main()
