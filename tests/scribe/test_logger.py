import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import benchgate
from benchgate.errors import InputError
from benchgate.scribe.delivery import deliver
from benchgate.scribe.logger import make_scribe_logger


@pytest.fixture
def git(monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_COMMITTER_DATE", "1700000000 +0000")

    def run(*arguments):
        command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *arguments]
        return subprocess.check_output(command, text=True).strip()

    run("init", "-q", "-b", "main")
    run("commit", "-qm", "Start", "--allow-empty")
    return run


def test_the_commit_and_job_are_filled_in(git, log, spool, endpoint, monkeypatch):
    monkeypatch.setattr("benchgate.scribe.logger.time", type("Clock", (), {"time": lambda: 12.5}))
    monkeypatch.setenv("GITHUB_RUN_ID", "42")
    monkeypatch.setenv("GITHUB_REF_PROTECTED", "false")
    monkeypatch.setenv("GITHUB_REF", "not a field of this struct")
    monkeypatch.setenv("JOB_NAME", "nightly")
    log(name=lambda: "lazy", count=np.int64(3))
    deliver(spool)
    assert endpoint.entries() == [
        {
            "logger": "Step",
            "name": "lazy",
            "count": 3,
            "time": 12,
            "weight": 1,
            "commit_sha": git("rev-parse", "HEAD"),
            "commit_date": 1700000000,
            "github_run_id": 42,
            "github_ref_protected": False,
            "github_job": "nightly",
        }
    ]


def test_a_named_commit_wins_and_never_borrows_heads_date(git, log, spool, endpoint, monkeypatch):
    monkeypatch.setenv("GITHUB_SHA", "a" * 40)
    log()
    monkeypatch.setenv("SHA1", "b" * 40)
    log()
    log(commit_sha="c" * 40, weight=5)
    deliver(spool)
    found = [(e["commit_sha"][0], e.get("commit_date"), e["weight"]) for e in endpoint.entries()]
    assert found[1:] == [("b", None, 1), ("c", None, 5)]
    assert found[0][1] == 1700000000, "git's HEAD wins over GITHUB_SHA, which may be a merge"


def test_the_default_spool_does_not_show_in_git(git, log, monkeypatch):
    monkeypatch.delenv("BENCHGATE_SPOOL")
    log(name="a")
    assert deliver(Path(".benchgate/scribe")).waiting == 1
    assert git("status", "--porcelain") == ""


def test_a_folder_of_the_users_is_not_hidden_from_git(log, spool):
    spool.mkdir()
    (spool / "model.py").touch()
    log(name="a")
    assert not (spool / ".gitignore").exists()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"cuont": 1}, 'did you mean "count"'),
        ({"commented_out": ""}, "has no field"),
        ({"decoy": ""}, "has no field"),
        ({"name": object()}, "type object"),
    ],
)
def test_a_mistake_fails_at_the_call(log, spool, fields, message):
    with pytest.raises(InputError, match=message):
        log(**fields)
    assert deliver(spool).waiting == 0


def test_a_source_without_the_struct_is_refused():
    with pytest.raises(InputError, match="no struct StepLogEntry"):
        make_scribe_logger("Step", "struct Step { 1: string name }")


def test_fields_are_found_among_defaults_and_annotations(spool, endpoint):
    source = """
    struct Point { 1: i32 x }
    struct OddLogEntry { /* 9: i32 no */
      1: map<string,i32>sizes = {"a}#": 1}, 2: required Point at (note = "x")
      3: set<bool> flags; 4: byte small = 7
    }"""
    make_scribe_logger("Odd", source)(at={"x": -2}, flags={True}, sizes={"b": 2})
    deliver(spool)
    assert endpoint.entries() == [{"logger": "Odd", 1: {"b": 2}, 2: {1: -2}, 3: [True], 4: 7}]


def test_logging_needs_only_the_standard_library(spool):
    script = """
from benchgate.scribe.logger import make_scribe_logger
make_scribe_logger("A", "struct ALogEntry { 1: i64 n }")(n=1)
"""
    environ = os.environ | {"PYTHONPATH": str(Path(benchgate.__file__).parents[1])}
    subprocess.run([sys.executable, "-S", "-c", script], env=environ, check=True)
    assert deliver(spool).waiting == 1


def test_outside_git_the_commit_and_the_job_s_name_are_the_ci_job_s(spool, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GITHUB_SHA", "a" * 40)
    monkeypatch.setenv("JOB_NAME", "nightly")
    make_scribe_logger("Job", "struct JobLogEntry {1: string commit_sha; 2: string job_name}")()
    (file,) = spool.rglob("*.jsonl")
    entry = json.loads(file.read_bytes())["entry"]
    assert entry == {"commit_sha": "a" * 40, "job_name": "nightly"}
