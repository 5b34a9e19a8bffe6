"""``format_1/`` is a store as the first release wrote it. Never edit it or write it again.

It has two nights of a small project, and the paired run between them. A new format gets a folder
of its own beside it.
"""

import csv
import hashlib
import io
import json
import re
import shutil
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

import benchgate
from benchgate.cli.export import formats
from benchgate.errors import InputError
from benchgate.fleet.agents import Agent, Machine
from benchgate.fleet.orders import read_order
from benchgate.fleet.placement import place_targets
from benchgate.history.reading import read_history
from benchgate.history.records import SuiteBranch
from benchgate.history.state import update_state
from benchgate.pipeline.nightly import previous_commit, review_night
from benchgate.records.case import Case
from benchgate.records.result import Sample
from benchgate.records.run import Run
from benchgate.records.suite import Target
from benchgate.store.location import open_store
from benchgate.store.runs import merge, read_run

FIRST, SECOND, PAIRED = "20261225-191659-e56c63", "20261225-192037-84026c", "20261225-192051-d10395"
OLD, NEW = "f1fb62277a7fcd2086f46787685d97625e9bea2e", "02d209d7657ab95319a91dce33a90494595b33c1"
TIMES = [0.0001494466550372967, 0.0002007187166176057]
RATIO = 8.467263154681834
HARDWARE = "a41b0acf98231269"
ATTEMPT = f"runs/{FIRST}/local/0-0"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BENCHGATE_STORE", "store")
    monkeypatch.delenv("BENCHGATE_SPOOL", raising=False)
    return shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "store")


@pytest.fixture
def store(folder):
    return open_store(str(folder))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def placed(store):
    order = read_order(PAIRED, store)
    order = replace(order, info=replace(order.info, mode="run"))
    machines = [Machine(("cpu",), kind, "", "") for kind in ("other", "other", HARDWARE)]
    agents = [Agent(str(number), machine, "idle") for number, machine in enumerate(machines)]
    return place_targets(order, agents, store)["cpu"].fingerprint


def test_load_and_pandas_give_its_rows(folder):
    frame = benchgate.load()
    pd.testing.assert_frame_equal(frame, pd.read_parquet(folder / "results"))
    assert frame.groupby("run_id").size().to_dict() == {FIRST: 14, SECOND: 2, PAIRED: 4}
    first = (
        frame[frame["run_id"] == FIRST].drop_duplicates("name").fillna({"metric": "", "value": 0})
    )
    assert first[["kind", "name", "status", "metric", "value"]].values.tolist() == [
        ["function", "total", "ok", "time", TIMES[0]],
        ["function", "absent", "skipped", "", 0],
        ["function", "broken", "failed", "", 0],
        ["grouped", "loop", "ok", "time", 6.657694583664449e-07],
        ["compile_time", "counted", "ok", "instruction_count", 103127],
        ["command", "gemm", "ok", "time", 2e-06],
        ["fuser", "square", "ok", "time", 3.528936415940597e-05],
    ]
    assert frame["count"].dropna().tolist() == [103127]
    assert frame["ratio"].dropna().tolist() == [RATIO]
    assert frame["started_at"][0] == datetime(2026, 12, 25, 19, 16, 59, 293706, UTC)


def test_its_index_is_used(folder):
    path = folder / f"results/{FIRST}.parquet"
    path.write_bytes(bytes(path.stat().st_size))
    assert benchgate.load(name="total", metric="time", mode="run")["value"].tolist() == TIMES


def test_a_run_has_its_samples_and_a_case_would_get_the_same_id_today(store):
    total, absent, broken, *_ = read_run(store, FIRST).results
    samples = total.measurements[0].samples
    assert (len(samples), samples[0]) == (40, Sample(0, 0.00012083552713355216, 129, True))
    assert (absent.reason, broken.reason) == ("not today", "ValueError: no such shape (ops.py:14)")
    assert total.case.id == Case("function", "ops", "total", {"unit": "µ"}).id == "69b2a6df0887555c"


def test_it_is_exported_in_every_format(folder, command, tmp_path):
    texts = {}
    for name in (name for name, each in formats() if not each.is_folder and name != "speedscope"):
        code, texts[name], said = command("export", FIRST, "--format", name)
        assert code == 0, said
    assert float(next(csv.DictReader(io.StringIO(texts["csv"])))["value"]) == TIMES[0]
    assert json.loads(texts["json"])["cases"][0]["metrics"]["time"]["value"] == TIMES[0]
    assert "counted,instruction_count,103127" in texts["compile-time"].splitlines()
    assert [103127] in [r["metric"]["benchmark_values"] for r in json.loads(texts["oss-v3"])]
    (loop,) = json.loads(texts["instruction-counts"])["values"].values()
    assert set(loop["counts"]) == {225003, 225018}
    (milliseconds,) = json.loads(texts["userbenchmark"])["metrics"].values()
    assert milliseconds == pytest.approx(0.03528936415940597)
    (gemm,) = csv.DictReader(io.StringIO(texts["hipblaslt"]))
    assert (gemm["m"], gemm["us"]) == ("256", "2.0")
    assert "no such shape" in texts["html"]
    assert "has no profile" in command("export", PAIRED, "--format", "speedscope")[2]
    assert "8.467" in command("export", PAIRED, "--format", "markdown")[1]
    assert command("export", FIRST, "--format", "rrperf", "-o", "rrperf")[0] == 0
    assert (tmp_path / "rrperf/git-commit.txt").read_text().strip() == OLD
    assert "vgprCount: 24" in (tmp_path / "rrperf/gemm-000000.yaml").read_text()


def test_its_runs_are_compared(folder, command):
    found = json.loads(command("compare", FIRST, SECOND, "--json")[1])["comparisons"]
    (total,) = [each for each in found if (each["name"], each["metric"]) == ("total", "time")]
    assert total["ratio"] == pytest.approx(1.34, abs=0.01)


def test_its_history_has_the_regression(folder, command, tmp_path):
    history = json.loads(command("history", "-k", "total", "--metric", "time", "--json")[1])
    (series,), (regression,) = history["series"], history["regressions"]
    assert (series["commits"], series["values"]) == ([OLD, NEW], TIMES)
    assert [change["cause"] for change in series["changes"]] == ["code"]
    assert (regression["ratio"], regression["closed"]) == (RATIO, None)
    assert command("report", "-o", "site")[0] == 0
    assert NEW[:7] in (tmp_path / "site/index.html").read_text()


def test_a_fleet_finds_its_order_and_its_targets_hardware(store):
    order = read_order(PAIRED, store)
    assert (order.base, order.head, order.targets) == (OLD, NEW, {"cpu": Target(("cpu",), 2)})
    assert placed(store) == HARDWARE


def test_a_new_night_continues_its_history(store, commit):
    assert previous_commit(store, "nightly", "main", "acme/kernels") == NEW
    last = read_run(store, SECOND)
    head = last.shards[0].environments["head"]
    head = replace(head, revision=replace(head.revision, commit="c" * 40, committed_at=2 * 10**9))
    info = replace(last.info, id="20270101-000000-000000")
    shard = replace(last.shards[0], environments={"head": head})
    commit(store, info, shard)
    review = review_night(store, "suite.yaml", Run(info, (shard,)), None, print)
    assert ([found.ratio for found in review.still_open], review.announced) == ([RATIO], ())
    assert [*TIMES, TIMES[1]] in [series.values.tolist() for series in read_history(store).series]
    assert len(pd.read_parquet(f"{store.url}/results")) == len(benchgate.load()) == 22


def test_its_nightly_state_is_written_back_with_the_same_names(folder, store):
    path = folder / "nightly/016cbbad9393fb81.json"
    before = path.read_bytes()
    update_state(store, SuiteBranch("nightly", "acme/kernels", "main"), lambda _: None)
    added_since = "lines|closed_at|accepted|suspects|culprit|bisect_note|conditions|backfilled"
    added_since += "|steps|past_acceptance"
    after = re.sub(rf', "({added_since})": (\[\]|null|false|"")'.encode(), b"", path.read_bytes())
    assert (store.files("nightly"), after) == ([path.name], before)


def make_newer(path):
    if path.suffix == ".json":
        assert json.loads(path.read_text())["format_version"] == 1
        path.write_text(json.dumps({"format_version": 2}))
    else:
        table = pq.read_table(path)
        assert table.schema.metadata[b"benchgate.format_version"] == b"1"
        pq.write_table(
            table.select([0]).replace_schema_metadata({"benchgate.format_version": "2"}), path
        )
    manifest = path.with_name("manifest.json")
    if manifest.exists() and manifest != path:
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
        manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {path.name: digest}))


def refusal(key):
    return pytest.raises(
        InputError, match=rf"{re.escape(key)} has format version 2.*upgrade benchgate"
    )


@pytest.mark.parametrize(
    "key",
    [
        "benchgate-store.json",
        f"results/{FIRST}.parquet",
        *(f"{ATTEMPT}/{name}.parquet" for name in ("results", "samples")),
        *(f"{ATTEMPT}/{name}.json" for name in ("shard", "manifest")),
        f"runs/{PAIRED}/order.json",
        "nightly/016cbbad9393fb81.json",
        "targets/6b740edc1e74ff2e.json",
        "index/cd11ce59967e3a73.parquet",
        "index/cd11ce59967e3a73/0.parquet",
    ],
)
def test_each_file_has_a_version_and_a_newer_one_is_refused_by_name(folder, store, key):
    make_newer(folder / key)
    with refusal(key):
        _ = read_history(store), read_run(store, FIRST), placed(store)


def test_nothing_is_written_to_a_newer_store(folder, store, send, command, tmp_path):
    run = read_run(store, SECOND)
    order = read_order(PAIRED, store)
    make_newer(folder / "benchgate-store.json")
    before = contents(folder)
    for write in (
        lambda: send(store, replace(run.info, id="new"), run.shards[0]),
        lambda: merge(store, run.info, [run.shards[0].attempt]),
        lambda: review_night(store, "suite.yaml", run, None, print),
        lambda: place_targets(order, [], store),
    ):
        with refusal("benchgate-store.json"):
            write()
    (tmp_path / "cases.py").write_text("raise SystemExit('it must not come to this')")
    for arguments in (["run", "cases.py"], ["history", "--index"]):
        code, _, said = command(*arguments)
        assert (code, "upgrade benchgate" in said) == (2, True)
    assert contents(folder) == before
