"""What users name stays text in the store, the history and the scribe log."""

import json
from dataclasses import replace

import pytest

from benchgate.pipeline.nightly import previous_commit, review_night
from benchgate.records.case import Case
from benchgate.records.run import Attempt, Run
from benchgate.scribe.delivery import deliver
from benchgate.scribe.results import spool_results
from benchgate.store import index
from benchgate.store.location import open_store
from benchgate.store.query import load
from benchgate.store.runs import read_run, run_ids

TEXTS = ["../../out", "/a/b\\c", '\' or "1"=1 --', "%2F%s{0}%", ".*[(?", "Ünï 测试\n", "é" * 20_000]


def named(text, info, shard):
    head = shard.environments["head"]
    revision = replace(head.revision, branch=text, repository=text)
    result = replace(shard.results[0], case=Case("function", text, text, {text: text}))
    return replace(info, suite=text), replace(
        shard,
        attempt=Attempt(text),
        environments={"head": replace(head, revision=revision)},
        results=(result,),
    )


def test_each_name_finds_its_own_run_and_no_other(tmp_path, commit, plain, command, monkeypatch):
    store = open_store(str(tmp_path / "store"))
    monkeypatch.setattr(index, "PACK_RUNS", 4)
    made = {text: named(text, *plain(number)) for number, text in enumerate(TEXTS)}
    for info, shard in made.values():
        commit(store, info, shard)
        review_night(store, info.suite, Run(info, (shard,)), None, print)
    index.update_index(store)
    for text, (info, shard) in made.items():
        assert read_run(store, info.id) == Run(info, (shard,))
        assert (
            previous_commit(store, text, text, text) == shard.environments["head"].revision.commit
        )
        found = load(store, name=text, suite=text, target=text, branch=text, metric="time")
        assert found["run_id"].tolist() == [info.id]
        assert json.loads(found["params"][0]) == {text: text}
        wanted = ["-k", text.upper(), "--metric", "time"]
        _, printed, _ = command("history", *wanted, "--json", "--store", store.url)
        assert [series["branch"] for series in json.loads(printed)["series"]] == [text]
        assert load(store, run_id=text).empty
        assert command("export", "--store", store.url, "--", text)[0] == 2
    assert [path.name for path in tmp_path.iterdir()] == ["store"]
    assert {name.split("/")[0] for name in store.files("runs")} == set(run_ids(store))


@pytest.mark.parametrize("prefix", ["a b/ü+%2F?#&='", "测试"])
def test_an_s3_prefix_is_text(minio, commit, info, shard, prefix):
    store = open_store(f"{minio.url}/{prefix}")
    commit(store, info, shard)
    assert read_run(open_store(store.url), "latest").shards == (shard,)


@pytest.mark.parametrize("wire_format", ["scribe", "jsonl"])
def test_names_reach_the_endpoint_unchanged(
    plain, scribe_endpoint, tmp_path, monkeypatch, wire_format
):
    for name, value in (scribe_endpoint.environ | {"BENCHGATE_SCRIBE_FORMAT": wire_format}).items():
        monkeypatch.setenv(name, value)
    for number, text in enumerate(TEXTS):
        info, shard = named(text, *plain(number))
        spool_results(Run(info, (shard,)), tmp_path)
    deliver(tmp_path)
    timed = [entry for entry in scribe_endpoint.entries() if entry["metric"] == "time"]
    fields = ("suite", "target", "name", "branch")
    assert [{entry[field] for field in fields} for entry in timed] == [{text} for text in TEXTS]
