import shlex
from datetime import UTC, datetime

import pytest

from benchgate.cli.rerun import rerun_command
from benchgate.execution.subjects import find_interpreter
from benchgate.records.environment import Environment, Host, Revision, Software
from benchgate.records.job import Job, Sides
from benchgate.records.run import Attempt, Run, RunInfo, Shard
from benchgate.records.suite import Selection
from benchgate.suite.loading import load_suite

INFO = RunInfo("1", "ops", datetime(2026, 1, 2, tzinfo=UTC))


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def words(job, run=None):
    return shlex.split(rerun_command(job, run or Run(INFO, ()), ["aa", "bb"], prefect=False))


def test_a_shipped_suite_is_named_and_the_old_selection_is_dropped():
    job = Job(str(load_suite("smoke").path), Selection(("add",)), find_interpreter(None))
    assert words(job) == ["benchgate", "run", "smoke", "--id", "aa", "--id", "bb"]


def test_a_path_stays_one_word_and_what_the_user_chose_is_kept(tmp_path):
    job = Job(str(tmp_path / "-it's $(here).py"), python="/my python", store="s3://b/p", rounds=2)
    assert words(job)[2:-4] == [
        "./-it's $(here).py",
        *("--python", "/my python", "--store", "s3://b/p", "--rounds", "2"),
    ]


def test_a_comparison_is_rerun_against_the_commit_that_base_was(tmp_path):
    def at(commit):
        return Environment(Host("", "", "", ""), Software("", ""), "", revision=Revision(commit, 0))

    run = Run(INFO, (Shard(Attempt(), {"base": at("a" * 40), "head": at("b" * 40)}, ()),))
    job = Job(str(tmp_path / "s.py"), sides=Sides("main"), budget=0.0, gate=("peak_memory",))
    assert words(job, run)[1:-4] == [
        *("pr", "s.py", "--base", "a" * 12, "--budget", "0.0", "--gate", "peak_memory"),
    ]


def test_tokens_are_repeated_as_their_problems_may_not_be_in_the_suite(tmp_path):
    job = Job(str(tmp_path / "s.yaml"), Selection(tokens=("GEMM(M=5, t='a')",)))
    assert words(job)[-6:] == ["--token", "GEMM(M=5, t='a')", "--id", "aa", "--id", "bb"]
