from dataclasses import replace

import pandas as pd
import pytest

from benchgate.errors import InputError
from benchgate.store.location import open_store
from benchgate.store.query import load
from benchgate.store.schema import RESULTS


def test_an_empty_store_gives_the_columns_and_no_rows(store):
    frame = load(store.url)
    assert frame.empty
    assert list(frame.columns) == RESULTS.names


def test_filters_select_rows(store, commit, info, shard):
    for run_id in ("b", "a"):
        commit(store, replace(info, id=run_id), shard)
    assert load(store)["run_id"].tolist() == ["a"] * 5 + ["b"] * 5
    assert load(store, name="broken")["status"].tolist() == ["failed"] * 2
    assert load(store, run_id="b", name="softmax", metric="time")["value"].tolist() == [1e-6, 2e-6]
    assert load(store, name="x' or '1'='1").empty


def test_a_cpu_run_then_a_gpu_run_are_one_dataset_with_exact_counts(tmp_path, commit, info, shard):
    store = open_store(str(tmp_path))
    commit(store, replace(info, id="1"), replace(shard, results=shard.results[2:]))
    commit(store, replace(info, id="2"), shard)
    for frame in (pd.read_parquet(tmp_path / "results"), load(tmp_path)):
        assert frame["gpu"].dropna().tolist() == ["H100"]
        assert frame["count"].dropna().tolist() == [2**64 - 3]


def test_a_write_that_was_killed_breaks_no_reader(tmp_path, commit, info, shard, monkeypatch):
    store = open_store(str(tmp_path))
    commit(store, info, shard)
    with monkeypatch.context() as killed:
        killed.setattr("pathlib.Path.replace", lambda *_: None)
        killed.setattr("pathlib.Path.unlink", lambda *_, **__: None)
        store.write("results/0.parquet", b"PAR1")
    assert len(store.sizes("results")) == 2
    assert store.files("results") == [f"{info.id}.parquet"]
    assert len(pd.read_parquet(tmp_path / "results")) == len(load(store)) == 5


@pytest.mark.parametrize(
    "wanted", [{"commit": 1234567}, {"name": [5]}, {"name": "\udcff"}, {"since": 2026}]
)
@pytest.mark.slow
def test_a_bad_filter_is_not_blamed_on_a_stored_file(store, commit, info, shard, wanted):
    commit(store, info, shard)
    with pytest.raises(InputError, match=next(iter(wanted))):
        load(store, **wanted)
