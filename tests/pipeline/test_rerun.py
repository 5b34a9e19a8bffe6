import shlex
import subprocess
from datetime import UTC, datetime

import pytest
from markdown_it import MarkdownIt

from benchgate.execution.checkouts.sides import find_interpreter
from benchgate.pipeline.rerun import reproduce_commands, rerun_command
from benchgate.records.case import Case
from benchgate.records.environment import Environment, Host, Revision, Software
from benchgate.records.job import Checkout, Job, Sides
from benchgate.records.run import Attempt, Run, RunInfo, Shard
from benchgate.records.suite import Selection
from benchgate.reports.markup import command
from benchgate.reports.text import visible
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


def test_a_verdict_is_reproduced_by_the_command_that_would_rerun_it(tmp_path):
    sides = Sides(base_python="old/bin/python")
    job = Job(str(tmp_path / "s.py"), store="/s", sides=sides, budget=9.0, strict=True)
    case = Case("function", "ops", "add")
    rerun = rerun_command(job, Run(INFO, ()), [case.id], prefect=False)
    assert reproduce_commands(job, {}, [case]) == {case.id: rerun}


def test_an_agents_command_has_none_of_the_agents_paths():
    checkout = Checkout("/agent/clone", "b" * 40)
    job = Job("/agent/clone/s.py", python="/agent/python", store="s3://b", checkout=checkout)
    assert words(job)[:-4] == ["benchgate", "run", "s.py"]


def test_too_many_cases_to_name_are_rerun_by_the_filters_that_chose_them(tmp_path):
    job = Job(str(tmp_path / "s.py"), Selection(("add",)))
    ids = [f"{number:016x}" for number in range(201)]
    assert rerun_command(job, Run(INFO, ()), ids, prefect=False) == "benchgate run s.py -k add"


def test_a_bad_store_variable_that_was_overridden_does_not_matter(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCHGATE_STORE", "ftp://old")
    assert "/s" in words(Job(str(tmp_path / "s.py"), store="/s"))


def test_a_shell_reads_the_same_words_from_the_command_as_it_is_shown(tmp_path):
    tokens = ("a\nb\tc", "$(touch x) `y` 'z' \\ !", " \x1b[2J\u202e\udcff1", "::error::", "a  *")
    line = rerun_command(
        Job(str(tmp_path / "s.py"), Selection(tokens=tokens)), Run(INFO, ()), [], prefect=False
    )
    (span,) = MarkdownIt().parseInline(command(line))[0].children
    assert visible(line) == span.content == line
    script = f'benchgate() {{ printf "%s\\0" "$@"; }}; {line}'
    given = subprocess.run(["bash", "-c", script], capture_output=True, check=True).stdout
    assert tuple(given.decode(errors="surrogateescape").split("\0")[3::2]) == tokens
