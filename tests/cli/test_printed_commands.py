"""The commands that messages and reports offer run in a shell as they stand."""

import re
import signal
from dataclasses import replace
from datetime import datetime

import pytest

from benchgate.history.records import Regression, SuiteBranch
from benchgate.pipeline.culprits import CulpritSearch
from benchgate.records.case import Case
from benchgate.records.comparison import Comparison
from benchgate.records.metric import TIME
from benchgate.records.run import Attempt, Shard
from benchgate.reports.markdown import run_markdown
from benchgate.store.location import open_store
from benchgate.store.runs import read_run

CASES = """
    import os
    import time
    from pathlib import Path

    from benchgate import benchmark

    @benchmark(params={"name": ["it's", "$HOME"]})
    def touchy(name):
        marks = Path(os.environ["MARKS"])
        (marks / "started").touch()
        while (marks / "hold").exists():
            time.sleep(0.05)
        assert name != "it's" or not (marks / "broken").exists()
        return lambda: None
"""


@pytest.fixture
def marks(project, tmp_path):
    project.write("cases.py", CASES)
    suite = f"{{benchmarks: [{{path: cases.py}}], rounds: 1, env: {{MARKS: {tmp_path}}}}}"
    project.write("my suite.yaml", suite)
    project.commit()
    return tmp_path


def test_a_failed_case_is_run_again_and_a_cut_report_is_exported_whole(project, marks):
    (marks / "broken").touch()
    done = project.run("run", "my suite.yaml", "--store", "our store")
    (marks / "broken").unlink()
    again = project.paste(re.search("To run it again:\n(.*)", done.stdout)[1])
    assert (again.returncode, "it's" in again.stdout, "$HOME" in again.stdout) == (0, True, False)

    run = read_run(open_store(str(project.folder / "our store")), "latest")
    command = re.search("`(benchgate export .*)`", run_markdown(run, limit=500))[1]
    assert project.paste(command).returncode == 0
    assert (project.folder / f"{run.info.id}.md").read_text() == run_markdown(run, limit=None)


def test_an_interrupted_run_is_finished(project, marks):
    (marks / "hold").touch()
    with project.start("run", "my suite.yaml") as process:
        while not (marks / "started").exists():
            assert process.poll() is None
        process.send_signal(signal.SIGINT)
        said = process.communicate()[1]
    (marks / "hold").unlink()
    finished = project.paste(re.search("To finish it: (.*)", said)[1])
    assert (finished.returncode, "2 ok" in finished.stdout) == (0, True)


def test_a_comparison_that_could_not_be_stored_is_published(project, marks):
    blocker = project.write("../blocked", "")
    arguments = "--base", "HEAD", "--budget", 0, "-k", "HOME", "--store", blocker / "store"
    done = project.run("pr", "my suite.yaml", *arguments)
    blocker.unlink()
    assert project.paste(re.search("`(benchgate publish.*)`", done.stdout)[1]).returncode == 0
    assert read_run(open_store(str(blocker / "store")), "latest").comparisons


def test_a_failed_command_s_own_line_fails_in_the_same_way(project):
    argv = """[sh, -c, 'echo "$0"; exit 7', "it's $HOME"]"""
    project.write("suite.yaml", f"benchmarks: [{{kind: command, name: bad, argv: {argv}}}]")
    done = project.run("run", "suite.yaml")
    again = project.paste(re.findall("^ +(sh -c .*)", done.stdout, re.M)[-1])
    assert (again.returncode, again.stdout) == (7, "it's $HOME\n")


WAITS = """
    import time

    from benchgate import benchmark
    from version import SECONDS

    @benchmark(threshold=0.3)
    def {name}():
        return lambda: time.sleep(SECONDS)
"""


@pytest.fixture
def commits(project):
    """Five commits, of which the fourth is the first that is slow."""
    project.write(".gitignore", "__pycache__")
    project.write("benchmarks/cases.py", WAITS.format(name="wait"))
    return [
        project.write("version.py", f"SECONDS = {seconds}  # {number}") and project.commit()
        for number, seconds in enumerate([0.002] * 3 + [0.006] * 2)
    ]


def test_the_bisect_that_a_night_narrowed_goes_on_to_the_commit(project, commits):
    case, runs = Case("function", "cases", "wait"), []

    def compare(target, base, head, ids):
        runs.append(slower := commits.index(base) < 3 <= commits.index(head))
        verdict, ratio = ("regressed", 3) if slower else ("unchanged", 1)
        found = Comparison(case, TIME, verdict, "", 0.3, *[ratio] * 3)
        return Shard(Attempt(target), {}, (), (found,))

    span, names = (commits[0], commits[4]), (case.id, case.label, case.token)
    where, sizes = (SuiteBranch("s", None, "main"), "", "t"), (1, 3, 3, 2.9, 3.1)
    night = Regression("r", *where, *names, TIME, *span, *sizes, "", datetime.min, "", "")
    search = CulpritSearch(project.folder, "benchmarks/cases.py", compare, lambda: not runs)
    (narrowed,) = {
        found.id: found for found in search.run([replace(night, suspects=span)])
    }.values()
    assert narrowed.suspects == (commits[2], commits[4])
    assert f"First slow commit: {commits[3]}" in project.paste(narrowed.bisect).stdout


def test_a_step_from_before_a_rename_is_bisected_under_the_new_name(project, commits):
    project.run("backfill", "benchmarks/cases.py", "--base", commits[2], "--every", 2)
    project.write("benchmarks/cases.py", WAITS.format(name="pause"))
    project.commit()
    project.run("run", "benchmarks/cases.py", "--rounds", 1)
    assert project.run("rename", "wait", "pause").returncode == 0
    history = project.run("history", "--metric", "time").stdout
    bisect = re.search("benchgate bisect .*", history)[0]
    assert f"First slow commit: {commits[3]}" in project.paste(bisect).stdout
