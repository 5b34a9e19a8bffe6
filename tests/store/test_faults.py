"""A bad night for the store, with a real S3 server."""

import itertools
import os
import subprocess
import sys
from collections import Counter
from importlib.resources import files
from pathlib import Path

from benchgate.history.reading import read_history
from benchgate.history.state import read_states
from benchgate.store.location import open_store
from benchgate.store.query import load
from benchgate.store.runs import read_run
from benchgate.store.s3 import S3Store

CASES = """
    from benchgate import benchmark

    @benchmark(params={"n": [1, 2]})
    def nothing(n):
        return lambda: None
"""


def test_wrong_credentials_are_told_first_and_a_broken_upload_is_finished_later(
    project, minio, scribe_endpoint, command, monkeypatch
):
    project.write("cases.py", CASES)
    wrong = minio.environ | {"AWS_SECRET_ACCESS_KEY": "hunter2"}
    done = project.run("run", "cases.py", "--rounds", 1, "--store", minio.url, "--json", env=wrong)
    before_measuring, _, _ = done.stderr.partition("nothing(n=")
    assert "check AWS_SECRET_ACCESS_KEY" in before_measuring
    assert "Measuring anyway" in before_measuring
    assert "hunter2" not in done.stdout + done.stderr
    assert (done.returncode, len(done.json["cases"])) == (4, 2)

    monkeypatch.chdir(project.folder)
    monkeypatch.delenv("BENCHGATE_SPOOL", raising=False)
    for name, value in scribe_endpoint.environ.items():
        monkeypatch.setenv(name, value)
    write, writes = S3Store.write, itertools.count(1)

    def write_and_lose_the_server(*arguments):
        write(*arguments)
        if next(writes) == 1:
            minio.stop()

    monkeypatch.setattr("benchgate.store.runs.TRANSFERS", 1)
    monkeypatch.setattr(S3Store, "write", write_and_lose_the_server)
    code, _, said = command("publish")
    assert (code, "cannot write runs/" in said) == (4, True)
    minio.start()
    store = open_store(minio.url)
    assert (len(store.files("runs")), len(load(store))) == (1, 0)

    assert command("publish")[0] == command("publish", done.json["run_id"])[0] == 0
    measured = [case["metrics"]["time"]["value"] for case in done.json["cases"]]
    assert load(store, metric="time")["value"].tolist() == measured
    assert [e["value"] for e in scribe_endpoint.entries() if e["metric"] == "time"] == measured
    assert all(result.measurements[0].samples for result in read_run(store, "latest").results)


def test_eight_writers_and_a_reader_lose_and_double_nothing(store, project, scribe_endpoint):
    script = Path(__file__).with_name("eight_writers.py")
    source = files("benchgate.history") / "announcement.thrift"
    scribe_endpoint.define(source.read_text())
    s3 = {name: value for name, value in os.environ.items() if name.startswith("AWS_")}
    subprocess.run(
        [sys.executable, script, store.url, "1"],
        cwd=project.folder,
        env=project.environ | s3 | scribe_endpoint.environ,
        check=True,
    )
    ids = [f"run-{number:03}" for number in range(8)]
    assert load(store, name="common")["run_id"].tolist() == ids
    assert store.sizes("index")
    assert sorted(found.run_id for found in read_history(store).regressions) == ids
    (state,) = read_states(store, set()).values()
    assert (len(state.paired_runs), state.unannounced) == (8, [])
    sent = Counter((entry["logger"], entry["run_id"]) for entry in scribe_endpoint.entries())
    each = {"BenchgateResult": 2, "BenchgateRegression": 1}
    assert sent == {(logger, run): count for run in ids for logger, count in each.items()}
