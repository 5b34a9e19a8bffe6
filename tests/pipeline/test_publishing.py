"""The whole pipeline against a real S3 server and a scribe endpoint."""

from collections import Counter
from pathlib import Path

import boto3
import pytest

import benchgate

STRUCT = "struct StepLogEntry { 1: optional string note; }"
CASES = f"""
    import os
    from benchgate import benchmark, make_scribe_logger, skip

    @benchmark(params={{"way": ["ok", "skipped", "failed"]}})
    def goes(way):
        print(dict(os.environ))
        if way == "skipped":
            make_scribe_logger("Step", "{STRUCT}")(note="from a benchmark")
            skip("not today")
        assert way == "ok"
        return lambda: None
"""


@pytest.fixture
def connected(project, minio, scribe_endpoint):
    project.write("cases.py", CASES)
    project.environ |= minio.environ | scribe_endpoint.environ | {"BENCHGATE_STORE": minio.url}
    scribe_endpoint.define(STRUCT)
    return project


def run(project, env=None):
    return project.run("run", "cases.py", "--rounds", 1, "--json", env=env)


def reported(done):
    return Counter(
        (done.json["run_id"], case["id"], case["status"], metric, found.get("value"))
        for case in done.json["cases"]
        for metric, found in (case["metrics"] or {None: {}}).items()
    )


def rows(records):
    fields = ("run_id", "case_id", "status", "metric", "value")
    return Counter(tuple(map(record.get, fields)) for record in records)


def stored(store):
    frame = benchgate.load(store).astype(object)
    return rows(frame.where(frame.notna(), None).to_dict("records"))


def logged(endpoint):
    return rows(entry for entry in endpoint.entries() if entry["logger"] == "BenchgateResult")


def test_every_case_reaches_the_store_and_the_endpoint_and_no_secret_does(
    connected, minio, scribe_endpoint
):
    done = run(connected)
    assert done.returncode == 3, done.stderr
    assert [case["status"] for case in done.json["cases"]] == ["ok", "skipped", "failed"]
    assert stored(minio.url) == logged(scribe_endpoint) == reported(done)
    assert {"logger": "Step", "note": "from a benchmark"} in scribe_endpoint.entries()

    bucket = boto3.Session().resource("s3").Bucket(minio.url.split("/")[2])
    objects = {item.key: item.get()["Body"].read() for item in bucket.objects.all()}
    names = {Path(key).name for key in objects}
    assert {"environment.json", "samples.parquet"} <= names
    assert {f"{case['id']}.head.log" for case in done.json["cases"]} <= names
    local = [path.read_bytes() for path in connected.folder.rglob("*") if path.is_file()]
    everything = b"".join([*objects.values(), *local, (done.stdout + done.stderr).encode()])
    for secret in (minio.environ["AWS_SECRET_ACCESS_KEY"], scribe_endpoint.token):
        assert secret.encode() not in everything


def test_with_the_store_down_scribe_still_gets_the_run_and_publish_stores_it_later(
    connected, minio, scribe_endpoint
):
    minio.stop()
    done = run(connected)
    assert done.returncode == 4
    assert "benchgate publish" in done.stderr
    assert logged(scribe_endpoint) == reported(done)
    assert connected.run("publish").returncode == 4

    minio.start()
    assert not stored(minio.url)
    assert connected.run("publish").returncode == 0
    assert stored(minio.url) == logged(scribe_endpoint) == reported(done)
    assert "none were waiting" in connected.run("publish").stdout


def test_with_the_endpoint_down_the_store_still_gets_the_run_and_publish_sends_it_once(
    connected, minio, scribe_endpoint
):
    scribe_endpoint.down = True
    done = run(connected)
    assert done.returncode == 4
    assert stored(minio.url) == reported(done)
    assert not scribe_endpoint.entries()

    scribe_endpoint.down = False
    assert connected.run("publish").returncode == 0
    assert logged(scribe_endpoint) == reported(done)
    assert connected.run("publish", done.json["run_id"]).returncode == 0
    assert stored(minio.url) == logged(scribe_endpoint) == reported(done)


def test_a_spool_that_cannot_be_written_keeps_the_run_from_neither_destination(
    project, scribe_endpoint
):
    project.write("cases.py", CASES)
    project.environ |= scribe_endpoint.environ
    done = run(project, {"BENCHGATE_SPOOL": str(project.write("a file", "") / "spool")})
    assert done.returncode == 4
    assert stored(project.folder / ".benchgate/store") == reported(done)
    assert project.run("publish").returncode == 0
    assert logged(scribe_endpoint) == reported(done)
