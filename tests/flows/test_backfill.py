"""Today's benchmarks on commits that never had them. Tests run in order."""

import re
import signal

import pytest

from benchgate.execution.checkouts.copies import Benchmarks, Copy
from benchgate.history.backfilling import bases_for
from benchgate.history.state import Backfilled
from benchgate.pipeline.backfilling import plan_backfill
from benchgate.pipeline.nightly import previous_commit
from benchgate.records.job import Job
from benchgate.store.location import open_store

CASES = """
    import library
    from benchgate import benchmark

    @benchmark
    def work():
        return library.work
"""
SUITE = """
    name: old
    rounds: 2
    threshold: 30%
    build: [python, build.py]
    benchmarks: [{path: cases.py}]
"""
MILLISECONDS = [2, 2, None, 6, 6]
"""By commit. The third does not build."""


@pytest.fixture(scope="module")
def commits(shared_project):
    shared_project.write(".gitignore", "__pycache__")
    commits = []
    for number, time in enumerate(MILLISECONDS):
        shared_project.write("build.py", f"raise SystemExit({int(time is None)})  # {number}")
        shared_project.write("library.py", f"import time\ndef work(): time.sleep({time} / 1000)")
        commits.append(shared_project.commit())
    shared_project.write("benchmarks/cases.py", CASES)
    shared_project.write("benchmarks/suite.yaml", SUITE)
    return commits


def backfill(commits, *flags):
    return "backfill", "benchmarks/suite.yaml", "--base", commits[0], "--json", *flags


def series(project):
    (found,) = project.run("history", "--metric", "time", "--json").json["series"]
    return found


def test_a_mistyped_filter_ends_it_at_the_first_commit(shared_project, commits):
    done = shared_project.run(*backfill(commits, "-k", "wrok"))
    assert (done.returncode, "stepped over" in done.stderr) == (2, False)
    assert 'did you mean "work"' in done.stderr


def test_a_sample_that_is_killed_resumes_and_has_both_ends_once(shared_project, commits):
    with shared_project.start(*backfill(commits, "--every", 4)) as process:
        assert any(line.startswith(commits[0][:12]) for line in process.stderr)
        process.send_signal(signal.SIGKILL)
    done = shared_project.run(*backfill(commits, "--every", 4))
    assert (done.returncode, f"{commits[0][:12]}  done earlier" in done.stderr) == (0, True)
    found = series(shared_project)
    assert (found["commits"], found["branch"]) == ([commits[0], commits[4]], "main")
    assert [(c["cause"], c["base"], c["head"]) for c in found["changes"]] == [
        ("code", *commits[::4])
    ]


def test_all_commits_narrow_the_step_as_far_as_they_build(shared_project, commits):
    done = shared_project.run(*backfill(commits))
    assert [bool(each["run_id"]) for each in done.json["commits"]] == [*map(bool, MILLISECONDS)]
    assert (done.returncode, "the build" in done.json["commits"][2]["reason"]) == (0, True)
    (change,) = series(shared_project)["changes"]
    assert (change["cause"], change["base"], change["head"]) == ("code", commits[1], commits[3])
    assert shared_project.git("status", "--porcelain") == "?? benchmarks/"

    history, report = (
        shared_project.paste(c) for c in re.findall("^  (benchgate .*)", done.stderr, re.M)
    )
    assert ("0 open regressions" in history.stdout, report.returncode) == (True, 0)
    bisect = next(line for line in history.stdout.splitlines() if "--metric time" in line)
    assert "it is one of 2 commits" in shared_project.paste(bisect).stdout


def test_the_first_night_is_compared_with_the_newest_commit(shared_project, commits):
    store = open_store(str(shared_project.folder / ".benchgate/store"))
    assert previous_commit(store, "old", "main", "o/r", shared_project.folder) == commits[4]


def test_a_case_is_compared_with_the_last_commit_that_could_run_it():
    earlier = [Backfilled("a", "", "", ("new",)), Backfilled("b", "", "", ("new", "mended", "bad"))]
    assert bases_for(Backfilled("c", "", "", ("bad",)), earlier) == {"b": (), "a": ("mended",)}


@pytest.mark.parametrize("head", ["main~2", "HEAD~1", "main"])
def test_a_commit_below_a_branch_s_tip_is_that_branch_s(shared_project, commits, head, monkeypatch):
    monkeypatch.chdir(shared_project.folder)
    plan = plan_backfill(Job("benchmarks/suite.yaml"), commits[0], head, 1)
    assert plan.suite_branch.branch == "main"


def test_today_s_tests_replace_the_old_ones_but_not_the_code_beside_them(project, monkeypatch):
    for name in ("library/test_old.py", "library/code.py"):
        project.write(name, "old = 1")
    old = project.commit()
    project.git("mv", "library/test_old.py", "library/test_new.py")
    project.write("library/code.py", "new = 1")
    monkeypatch.chdir(project.folder)
    folder = Copy.of(
        project.folder, old, Benchmarks.of(project.folder, project.folder / "pytest:library")
    ).folder
    assert sorted(path.name for path in (folder / "library").iterdir()) == [
        "code.py",
        "test_new.py",
    ]
    assert (folder / "library/code.py").read_text() == "old = 1"


def test_an_old_commit_does_not_borrow_an_installed_copy_of_today_s_package(project, tmp_path):
    old = project.commit()
    for folder in ("library", "../installed/library"):
        project.write(f"{folder}/__init__.py", "def work(): ...")
    project.write("benchmarks/cases.py", CASES)
    installed = {"PYTHONPATH": str(tmp_path / "installed")}
    done = project.run("backfill", "benchmarks/cases.py", "--base", old, env=installed)
    assert (done.returncode != 0, "installed/library" in done.stderr) == (True, True)
