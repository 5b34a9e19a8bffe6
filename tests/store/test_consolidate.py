import math
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from benchgate.errors import InfrastructureError
from benchgate.records.case import Case
from benchgate.records.comparison import Comparison
from benchgate.records.metric import COMPILE_INSTRUCTIONS, TIME
from benchgate.records.result import Measurement, Result, Sample
from benchgate.records.run import Attempt, Shard
from benchgate.store.consolidate import RECORD_FILES, consolidate, read_shard


def test_a_shard_is_read_back_as_written(info, shard, tmp_path):
    consolidate(info, shard, tmp_path)
    assert read_shard(tmp_path) == (info, shard)
    assert list(read_shard(tmp_path)[1].results[0].case.params) == ["n", "dtype"]


@settings(
    derandomize=True,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(
    text=st.text(),
    values=st.lists(st.integers(0, 2**64 - 1) | st.floats(allow_nan=False), max_size=20),
)
def test_any_text_and_number_survives(info, tmp_path, text, values):
    samples = tuple(Sample(i, value, disturbed=i % 3 == 0) for i, value in enumerate(values))
    measurements = (Measurement(TIME, text, values[0], samples=samples),) if values else ()
    result = Result(Case("function", text, text, {text: [text]}), "ok", "head", text, measurements)
    shard = Shard(Attempt(text), {}, (result,), warnings=(text,))
    consolidate(info, shard, tmp_path)
    assert repr(read_shard(tmp_path)[1]) == repr(shard)


def test_undecodable_output_and_unbounded_intervals_are_kept(info, shard, tmp_path):
    result = replace(shard.results[2], reason="bad \udcff byte")
    comparison = replace(shard.comparisons[0], high=math.inf, reason="bad \udcff byte")
    consolidate(info, replace(shard, results=(result,), comparisons=(comparison,)), tmp_path)
    _, read = read_shard(tmp_path)
    assert read.results[0].reason == "bad \\udcff byte"
    assert read.comparisons == (comparison,)


def test_rows_are_cases_sides_and_metrics_with_each_verdict_once(info, shard, tmp_path):
    consolidate(info, shard, tmp_path)
    frame = pd.read_parquet(tmp_path / "results.parquet")
    assert frame[["name", "side", "metric", "status", "verdict"]].fillna("").values.tolist() == [
        ["softmax", "base", "time", "ok", ""],
        ["softmax", "head", "time", "ok", "regressed"],
        ["softmax", "head", "instructions", "ok", ""],
        ["broken", "head", "", "failed", "failed"],
        ["on_gpu", "head", "", "skipped", ""],
    ]
    assert frame["metric"].isna().sum() == 2
    assert frame["fingerprint"].tolist()[:2] == ["gpu-print", "cpu-print"]
    head = frame.iloc[1]
    assert (head["ratio"], head["low"], head["high"]) == (2.0, 1.9, 2.1)
    assert (head["commit"], head["dirty"], head["torch"]) == ("0123456", True, "2.13.0")
    assert head["started_at"] == info.started_at
    assert head["committed_at"].timestamp() == 1_700_000_000


def test_a_verdict_on_an_unmeasured_metric_has_a_row_with_no_value(info, shard, tmp_path):
    failed = Comparison(shard.results[0].case, COMPILE_INSTRUCTIONS, "failed", "no count", 0.02)
    shard = replace(shard, comparisons=(*shard.comparisons, failed))
    consolidate(info, shard, tmp_path)
    frame = pd.read_parquet(tmp_path / "results.parquet")
    rows = frame[frame["metric"] == COMPILE_INSTRUCTIONS.name]
    assert rows[["side", "status", "verdict"]].values.tolist() == [["head", "ok", "failed"]]
    assert rows[["value", "count", "method"]].isna().all(axis=None)
    assert read_shard(tmp_path) == (info, shard)


def test_a_value_that_is_not_a_number_is_still_a_measurement(info, shard, tmp_path):
    result = replace(shard.results[0], measurements=(Measurement(TIME, "wall", math.nan),))
    consolidate(info, replace(shard, results=(result,)), tmp_path)
    (measurement,) = read_shard(tmp_path)[1].results[0].measurements
    assert math.isnan(measurement.value)


def test_a_cases_spec_is_not_stored(info, shard, tmp_path):
    case = replace(shard.results[0].case, path="/home/someone", spec={"a": "/home/someone"})
    results = (replace(shard.results[0], case=case),)
    comparisons = (replace(shard.comparisons[0], case=case),)
    consolidate(info, replace(shard, results=results, comparisons=comparisons), tmp_path)
    assert "someone" not in repr(read_shard(tmp_path))


@pytest.mark.parametrize("name", RECORD_FILES)
def test_a_damaged_file_is_named(info, shard, tmp_path, name):
    consolidate(info, shard, tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-20])
    with pytest.raises(InfrastructureError, match=name):
        read_shard(tmp_path)


def test_writing_a_run_to_a_folder_does_not_import_boto3(tmp_path, info, shard):
    script = f"""
from pathlib import Path
from benchgate.records.case import *
from benchgate.records.comparison import *
from benchgate.records.environment import *
from benchgate.records.metric import *
from benchgate.records.result import *
from benchgate.records.run import *
from benchgate.store.consolidate import consolidate
from benchgate.store.location import open_store
from benchgate.store.runs import merge, read_run, upload
import datetime, sys
info, shard, store = {info!r}, {shard!r}, open_store("store")
consolidate(info, shard, Path("attempt"))
upload(store, info, shard.attempt, Path("attempt"))
merge(store, info, [shard.attempt])
read_run(store, "latest")
print("boto3" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed == "False\n"
