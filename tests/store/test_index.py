import shutil
from dataclasses import replace
from datetime import date, timedelta

import pandas as pd
import pytest

from benchgate.errors import InfrastructureError, InputError
from benchgate.store import index
from benchgate.store.location import open_store
from benchgate.store.parquet import encode
from benchgate.store.query import load
from benchgate.store.results import results_table


@pytest.fixture
def fill(info, shard, monkeypatch):
    """Stores runs a day apart; four make a pack."""
    monkeypatch.setattr(index, "PACK_RUNS", 4)
    monkeypatch.setattr(index, "PART_ROWS", 8)

    def fill(store, numbers, results=shard.results):
        for n in numbers:
            run = replace(info, id=f"r{n}", started_at=info.started_at + timedelta(days=n))
            table = results_table(run, replace(shard, results=results))
            store.write(f"results/r{n}.parquet", encode(table))

    return fill


def test_the_index_gives_the_same_rows_in_the_same_order(store, fill):
    fill(store, range(9))
    filters = [{}, {"name": "softmax"}, {"metric": "time", "run_id": ["r1", "r8"]}, {"name": "x"}]
    before = [load(store, **wanted) for wanted in filters]
    assert (index.update_index(store), index.update_index(store)) == (8, 0)
    for wanted, frame in zip(filters, before, strict=True):
        pd.testing.assert_frame_equal(load(store, **wanted), frame)


def test_one_case_is_read_without_the_files_of_indexed_runs(store, fill, shard, monkeypatch):
    fill(store, range(9))
    index.update_index(store)
    keys, read = [], store.read
    monkeypatch.setattr(store, "read", lambda key: keys.append(key) or read(key))
    assert len(load(store, case_id=shard.results[2].case.id)) == 9
    assert [key for key in keys if key.startswith("results/")] == ["results/r8.parquet"]
    assert len([key for key in keys if key.startswith("index/")]) == 4


def test_a_copied_store_keeps_its_index(store, fill, tmp_path):
    original = open_store(str(tmp_path / "original"))
    fill(original, range(8))
    index.update_index(original)
    for name in original.files("."):
        store.write(name, original.read(name))
    assert index.update_index(store) == 0


def test_the_index_hides_no_run_that_is_late_or_replaced(store, fill, shard):
    fill(store, range(1, 5))
    index.update_index(store)
    fill(store, [0, 2], shard.results[2:3])
    sizes = load(store).groupby("run_id").size().to_dict()
    assert sizes == {"r0": 1, "r1": 5, "r2": 1, "r3": 5, "r4": 5}


def test_a_deleted_run_is_gone_and_pandas_still_reads_the_results(tmp_path, fill):
    store = open_store(str(tmp_path))
    fill(store, range(4))
    index.update_index(store)
    (tmp_path / "results/r2.parquet").unlink()
    pd.testing.assert_frame_equal(load(store), pd.read_parquet(tmp_path / "results"))


def test_any_file_of_the_index_may_be_damaged(tmp_path, fill):
    store = open_store(str(tmp_path))
    fill(store, range(4))
    index.update_index(store)
    for name in store.files("index"):
        data = store.read(f"index/{name}")
        store.write(f"index/{name}", data[:100])
        assert len(load(store)) == 20
        store.write(f"index/{name}", data)


def test_merging_indexes_each_packs_worth_and_a_store_that_has_no_index(tmp_path, fill):
    store = open_store(str(tmp_path))
    fill(store, range(3))
    index.keep_indexed(store)
    assert not store.files("index")
    fill(store, [3])
    index.keep_indexed(store)
    assert len(store.sizes("index")) == 1
    shutil.rmtree(tmp_path / "index")
    fill(store, range(4, 9))
    index.keep_indexed(store)
    assert len(store.sizes("index")) == 2


def test_a_damaged_run_keeps_no_other_out_of_the_index_and_is_still_named(tmp_path, fill):
    store = open_store(str(tmp_path))
    fill(store, range(9))
    store.write("results/r1.parquet", b"damaged")
    assert (index.update_index(store), index.update_index(store)) == (8, 0)
    with pytest.raises(InfrastructureError, match=r"r1\.parquet"):
        load(store)


def test_runs_are_chosen_by_when_they_started(tmp_path, fill):
    fill(open_store(str(tmp_path)), range(4))
    frame = load(tmp_path, since=date(2026, 1, 2), until="2026-01-04T05:00+03:00", mode="pr")
    assert set(frame["run_id"]) == {"r1", "r2"}
    with pytest.raises(InputError, match="since"):
        load(tmp_path, since="yesterday")
