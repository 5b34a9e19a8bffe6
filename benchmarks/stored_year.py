"""Fill a store with made-up nights: python benchmarks/stored_year.py STORE [--nights] [--cases]

Each night has a run and a paired run. There are slowdowns in the code (some mended), a torch
upgrade, edited benchmarks, outliers, failures, missed nights and reruns. Only `results/` and the
nightly state are written, with no raw samples.
"""

import argparse
import hashlib
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa

from benchgate.history.records import SuiteBranch
from benchgate.history.review import record_night
from benchgate.history.state import update_state
from benchgate.records.case import Case
from benchgate.records.comparison import Comparison
from benchgate.records.environment import Environment, Gpu, Host, Revision, Software
from benchgate.records.metric import PEAK_MEMORY, TIME
from benchgate.records.result import Measurement, Result
from benchgate.records.run import Attempt, Run, RunInfo, Shard
from benchgate.store.location import open_store
from benchgate.store.parquet import encode
from benchgate.store.results import results_table
from benchgate.store.runs import results_key
from benchgate.store.schema import RESULTS

SUITE_BRANCH = SuiteBranch("nightly", "acme/kernels", "main")
OPERATORS = ("softmax", "matmul", "layer_norm", "conv2d", "attention", "gelu", "topk", "cumsum")
SIZES = (64, 256, 1024, 4096, 16384)
FIRST_NIGHT = datetime(2026, 1, 1, 2, tzinfo=UTC)
ATTEMPT = Attempt("h100")


def case(number):
    name = f"{OPERATORS[number // len(SIZES) % len(OPERATORS)]}_{number // 40}"
    return Case("function", "ops", name, {"n": SIZES[number % len(SIZES)]}, source="v1")


def environment(night, upgraded):
    commit = hashlib.sha1(b"%d" % night).hexdigest()
    date = int((FIRST_NIGHT + timedelta(days=night, hours=-5)).timestamp())
    return Environment(
        Host("bench-1", "Linux", "6.8", "x86_64", "AMD EPYC 9654"),
        Software("python", "3.12.4", "2.13.0" if upgraded else "2.12.1", cuda="12.8"),
        "5f0c1d2e3a4b6978",
        gpus=(Gpu("nvidia", 0, "NVIDIA H100", driver="570.86"),),
        revision=Revision(commit, date, False, SUITE_BRANCH.branch, SUITE_BRANCH.repository),
    )


def shard(sides, cases, comparisons=()):
    measured = (Measurement(TIME, "wall", 1.0, 0.01, 5), Measurement(PEAK_MEMORY, "rss", 1.0))
    results = [Result(one, "ok", side, measurements=measured) for one in cases for side in sides]
    return Shard(ATTEMPT, sides, tuple(results), tuple(comparisons))


class Year:
    def __init__(self, store, nights, count):
        self.store, self.random = store, np.random.default_rng(0)
        self.cases = [case(number) for number in range(count)]
        self.upgrade = nights * 3 // 5
        uniform, night = self.random.uniform, np.arange(nights)[:, None]

        def after(share, earliest=4):
            starts = self.random.integers(earliest, max(nights, earliest + 1), count)
            return night >= np.where(uniform(size=count) < share, starts, nights)

        slowed = after(0.06)
        self.code = np.where(slowed & ~after(0.6, nights // 2), uniform(1.1, 1.8, count), 1.0)
        self.code *= np.where(after(0.04), uniform(0.6, 0.9, count), 1.0)
        self.edited = after(0.01)
        upgraded = (night >= self.upgrade) & (uniform(size=count) < 0.2)
        self.level = 10 ** uniform(-5.5, -1.5, count) * self.code * np.where(self.edited, 2, 1)
        self.level *= np.where(upgraded, uniform(0.8, 1.25, count), 1.0)
        self.noise = uniform(0.004, 0.025, count)
        self.memory = 2.0**20 * self.random.integers(1, 900, count)
        info, head = RunInfo("", SUITE_BRANCH.suite, FIRST_NIGHT), environment(0, False)
        self.templates = {
            "run": results_table(info, shard({"head": head}, self.cases)),
            "pr": results_table(info, shard({"base": head, "head": head}, self.cases)),
        }

    def run(self, night, hour=0):
        count = len(self.cases)
        times = self.level[night] * np.exp(self.noise * self.random.standard_t(6, count))
        times *= np.where(self.random.uniform(size=count) < 0.01, 1.5, 1)
        failed = np.repeat(self.random.uniform(size=count) < 0.001, 2)
        columns = {
            "value": pa.array(np.column_stack([times, self.memory]).ravel(), mask=failed),
            "spread": pa.array(
                np.repeat(self.noise * self.random.uniform(0.5, 1.5, count), 2),
                mask=failed | np.tile([False, True], count),
            ),
            "source": pa.array(["v1", "v2"]).take(np.repeat(self.edited[night], 2).astype(int)),
            "status": pa.array(["ok", "failed"]).take(failed.astype(int)),
            "reason": pa.array(["", "RuntimeError: CUDA out of memory"]).take(failed.astype(int)),
            "metric": pa.array([TIME.name, PEAK_MEMORY.name]).take(
                pa.array(np.tile([0, 1], count), mask=failed)
            ),
        }
        sides = {"head": environment(night, night >= self.upgrade)}
        info = self.write(
            night, hour, "run", sides, columns, ~failed | np.tile([True, False], count)
        )
        return Run(info, (shard(sides, []),))

    def pair(self, base, night):
        count = len(self.cases)
        true = self.code[night] / self.code[base]
        ratios = true * np.exp(self.random.normal(0, 0.002, count))
        kinds = ["unchanged", "regressed", "improved"]
        verdicts = (true > 1.02) + 2 * (true < 0.98)
        unjudged = np.tile([True, True, False, True], count)
        columns = {
            name: pa.array(np.repeat(ratios * factor, 4), mask=unjudged)
            for name, factor in (("ratio", 1), ("low", 0.993), ("high", 1.007))
        }
        columns["verdict"] = pa.array(kinds).take(pa.array(np.repeat(verdicts, 4), mask=unjudged))
        times = self.level[night]
        values = np.column_stack([times / ratios, self.memory, times, self.memory])
        columns["value"] = pa.array(values.ravel())
        upgraded = night >= self.upgrade
        sides = {"base": environment(base, upgraded), "head": environment(night, upgraded)}
        info = self.write(night, 1, "pr", sides, columns, np.ones(4 * count, bool))
        comparisons = []
        for n in np.flatnonzero(verdicts):
            ratio, time = float(ratios[n]), float(times[n])
            numbers = (ratio, ratio * 0.993, ratio * 1.007, time / ratio, time)
            comparisons.append(
                Comparison(self.cases[n], TIME, kinds[verdicts[n]], "", 0.02, *numbers)
            )
        return Run(info, (shard(sides, [found.case for found in comparisons], comparisons),))

    def write(self, night, hour, mode, sides, columns, kept):
        started = FIRST_NIGHT + timedelta(days=night, hours=hour)
        info = RunInfo(f"{started:%Y%m%d-%H%M%S}-{night:06x}", SUITE_BRANCH.suite, started, mode)
        one_case = results_table(info, shard(sides, self.cases[:1]))
        repeated = np.tile(np.arange(len(one_case)), len(self.cases))
        for name in ("run_id", "mode", "started_at", "commit", "committed_at", "torch"):
            columns[name] = one_case[name].take(repeated)
        template = self.templates[mode]
        arrays = [columns.get(name, template[name]) for name in RESULTS.names]
        table = pa.Table.from_arrays(arrays, schema=RESULTS).filter(kept)
        self.store.write(results_key(info.id), encode(table))
        return info


def write_year(store, nights=365, cases=5000):
    update_state(store, SUITE_BRANCH, lambda state: live(Year(store, nights, cases), nights, state))


def live(year, nights, state):
    state.suite_path = "benchmarks/nightly.yaml"
    previous = None
    for night in range(nights):
        if night % 61 == 40:
            continue
        run = year.run(night)
        paired = None if previous is None else year.pair(previous, night)
        record_night(state, run.shards[0].environments["head"].revision, run, paired)
        if night % 61 == 20:
            year.run(night, hour=6)
        previous = night
    state.unannounced = []


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store")
    parser.add_argument("--nights", type=int, default=365)
    parser.add_argument("--cases", type=int, default=5000)
    given = parser.parse_args()
    write_year(open_store(given.store), given.nights, given.cases)
