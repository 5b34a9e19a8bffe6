from dataclasses import replace

import pytest

from benchgate.errors import InfrastructureError, InputError
from benchgate.records.run import Attempt, Run, Shard
from benchgate.store.location import open_store
from benchgate.store.runs import merge, read_run, run_ids, upload, uploaded_attempts


@pytest.fixture
def folder_store(tmp_path):
    return open_store(str(tmp_path / "store"))


@pytest.mark.slow
def test_a_run_is_read_back_from_the_chosen_attempts(store, send, commit, info, shard):
    send(store, info, replace(shard, attempt=Attempt("h100", 0, 0), warnings=("abandoned",)))
    shards = (replace(shard, attempt=Attempt("h100", 0, 1)), Shard(Attempt("h100", 1), {}, ()))
    assert commit(store, info, *shards) == f"{store.url}/results/{info.id}.parquet"
    assert read_run(store, info.id) == Run(info, shards)
    assert store.read(f"runs/{info.id}/h100/0-1/logs/case.log") == b"printed"


def test_publishing_twice_changes_nothing(store, commit, info, shard):
    def contents():
        keys = [f"{top}/{name}" for top in ("runs", "results") for name in store.files(top)]
        return {key: store.read(key) for key in keys}

    commit(store, info, shard)
    before = contents()
    commit(store, info, shard)
    assert contents() == before


def test_a_committed_run_is_never_replaced_by_other_results(folder_store, commit, info, shard):
    commit(folder_store, info, shard)
    with pytest.raises(InfrastructureError, match="holds other results"):
        commit(folder_store, info, replace(shard, attempt=Attempt(number=1)))
    assert read_run(folder_store, info.id).shards == (shard,)


def test_publishing_again_mends_a_damaged_run(folder_store, commit, info, shard):
    commit(folder_store, info, shard)
    folder_store.write(f"results/{info.id}.parquet", b"")
    commit(folder_store, info, shard)
    assert read_run(folder_store, info.id).shards == (shard,)


def test_a_run_is_invisible_until_merged(store, send, info, shard):
    send(store, info, shard)
    with pytest.raises(InputError, match="has no runs"):
        read_run(store, info.id)


def test_an_upload_that_failed_part_way_is_not_merged(folder_store, send, info, shard, tmp_path):
    in_the_way = tmp_path / "store/runs" / info.id / "local/0-0/logs/case.log"
    in_the_way.mkdir(parents=True)
    with pytest.raises(InfrastructureError, match=r"case\.log"):
        send(folder_store, info, shard)
    with pytest.raises(InfrastructureError, match="not whole"):
        merge(folder_store, info, [shard.attempt])
    assert run_ids(folder_store) == []


def test_files_from_two_uploads_are_not_mixed(folder_store, send, info, shard):
    other = send(folder_store, info, replace(shard, results=shard.results[:1]))
    send(folder_store, info, shard)
    key = f"runs/{info.id}/local/0-0/results.parquet"
    folder_store.write(key, (other / "results.parquet").read_bytes())
    with pytest.raises(InfrastructureError, match=r"results\.parquet is not the file"):
        merge(folder_store, info, [shard.attempt])


def test_two_attempts_of_one_shard_are_not_merged(folder_store, commit, info, shard):
    with pytest.raises(ValueError, match="one attempt of each shard"):
        commit(folder_store, info, shard, replace(shard, attempt=Attempt(number=1)))


def test_target_names_stay_one_folder_each(store, commit, info, shard):
    targets = ["..", "../../x", "a/b", "a%2Fb", "é ?#", "", "测" * 300, "测" * 301, "order.json"]
    commit(store, info, *(replace(shard, attempt=Attempt(target)) for target in targets))
    manifests = [name for name in store.files(f"runs/{info.id}") if "manifest" in name]
    assert [name.count("/") for name in manifests] == [2] * len(targets)
    assert [s.attempt.target for s in read_run(store, info.id).shards] == targets
    assert set(uploaded_attempts(store, info.id, targets)) == set(map(Attempt, targets))


def test_a_link_out_of_the_folder_is_not_uploaded(folder_store, send, info, shard, tmp_path):
    folder = send(folder_store, info, shard)
    (tmp_path / "private").write_text("private")
    (folder / "logs" / "link.log").symlink_to(tmp_path / "private")
    (folder / "logs" / "loop").symlink_to(folder)
    upload(folder_store, info, shard.attempt, folder)
    assert folder_store.files(f"runs/{info.id}/local/0-0/logs") == ["case.log"]


def test_a_run_is_found_by_id_prefix_or_latest(folder_store, commit, info, shard):
    for run_id in ("2-ab", "1-a", "1-ab"):
        commit(folder_store, replace(info, id=run_id), shard)
    for wanted, found in {"latest": "2-ab", "2": "2-ab", "1-a": "1-a"}.items():
        assert read_run(folder_store, wanted).info.id == found
    with pytest.raises(InputError, match="2 runs start with"):
        read_run(folder_store, "1")
    for wanted in ("3", "", "../results/1-a"):
        with pytest.raises(InputError, match="no run"):
            read_run(folder_store, wanted)


def test_duckdb_reads_a_run_past_its_checksum(tmp_path, info, shard, commit):
    duckdb = pytest.importorskip("duckdb")
    commit(open_store(str(tmp_path / "store")), info, shard)
    rows = duckdb.read_parquet(f"{tmp_path}/store/results/*.parquet").select("value", '"count"')
    assert rows.fetchall()[:3] == [(1e-6, None), (2e-6, None), (2.0**64, 2**64 - 3)]
