import os

import pytest

from benchgate.scribe.logger import make_scribe_logger

SOURCE = """
# A comment with struct OtherLogEntry { 1: string decoy; } in it.
struct StepLogEntry {
  4: optional string commit_sha;  # 99: optional string commented_out;
  6: optional i64 time;
  7: optional i64 count;
  8: optional string name;
  9: optional double loss;
  10: optional map<i32, list<string>> notes;
  11: optional binary blob;
  16: optional i64 commit_date;
  17: optional i64 github_run_id;
  20: optional bool github_ref_protected;
  25: optional i64 weight;
  46: optional string github_job;
}
"""


@pytest.fixture(autouse=True)
def spool(tmp_path, monkeypatch):
    """Also keeps the developer's own endpoint and CI variables out of every test."""
    for name in list(os.environ):
        if name.startswith(("SCRIBE_", "GITHUB_", "BENCHGATE_SCRIBE", "SHA1", "JOB_NAME")):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BENCHGATE_SPOOL", str(tmp_path / "spool"))
    return tmp_path / "spool"


@pytest.fixture
def endpoint(scribe_endpoint, spool, monkeypatch):
    for name, value in scribe_endpoint.environ.items():
        monkeypatch.setenv(name, value)
    scribe_endpoint.define(SOURCE)
    return scribe_endpoint


@pytest.fixture
def log():
    return make_scribe_logger("Step", SOURCE)


@pytest.fixture
def waits(monkeypatch):
    """The pauses between retries, which take no time."""
    taken = []
    monkeypatch.setattr("tenacity.nap.time", type("Clock", (), {"sleep": taken.append}))
    return taken
