"""Nights and a bisection on a real repository."""

import shlex
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from benchgate.errors import InputError
from benchgate.history.review import announcement
from benchgate.pipeline.bisecting import bisect_range
from benchgate.pipeline.nightly import previous_commit, review_night, write_site
from benchgate.records.case import Case
from benchgate.records.comparison import Comparison
from benchgate.records.job import Job
from benchgate.records.metric import TIME
from benchgate.records.suite import Selection
from benchgate.reports.history.review import review_markdown
from benchgate.store.location import open_store
from benchgate.store.runs import read_run

CULPRIT, BROKEN = 11, 8
WORK = """
REVISION = {number}

def work():
    return sum(range({size}))
"""


@pytest.fixture(scope="module")
def nights(shared_project):
    """Three nights: before sixteen commits, after them, and one commit later."""
    project = shared_project
    project.write(".gitignore", "__pycache__")
    project.write("build.py", "import pathlib, sys; sys.exit(pathlib.Path('broken').exists())")
    project.write(
        "suite.yaml",
        """
        name: nightly
        rounds: 2
        threshold: 0.5
        build: [python, build.py]
        benchmarks: [{kind: function, path: benchmarks/cases.py}]
        """,
    )
    project.write(
        "benchmarks/cases.py",
        """
        import library
        from benchgate import benchmark

        @benchmark
        def work():
            return library.work
        """,
    )
    store = open_store(str(project.folder / ".benchgate" / "store"))
    commits, reviews = [], []
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCHGATE_SPOOL", str(project.folder.parent / "spool"))
        for number in range(18):
            size = 2000 if number < CULPRIT else 16000
            project.write("library.py", WORK.format(number=number, size=size))
            (project.folder / "broken").unlink(missing_ok=True)
            if number == BROKEN:
                project.write("broken", "")
            commits.append(project.commit(f"change {number}"))
            if number not in (0, 16, 17):
                continue
            base = previous_commit(store, "nightly", "main")
            run, paired = project.run("run", "suite.yaml", "--json"), None
            if base:
                done = project.run("pr", "suite.yaml", "--base", base, "--head", "HEAD", "--json")
                paired = read_run(store, done.json["run_id"])
            run = read_run(store, run.json["run_id"])
            reviews.append(review_night(store, "suite.yaml", run, paired, lambda _: None))
    return store, commits, reviews


def test_the_planted_slowdown_is_flagged_once(nights):
    _, commits, reviews = nights
    assert [len(review.announced) for review in reviews] == [0, 1, 0]
    (found,) = reviews[2].still_open
    assert (found.label, found.base, found.head) == ("work", commits[0], commits[16])
    assert announcement(found)["lines"] == "library.py:4: return sum(range(16000))"
    assert "library.py:4" in review_markdown(reviews[1])


def test_the_history_and_the_site_show_it(nights, shared_project):
    store, commits, _ = nights
    (series,) = shared_project.run("history", "--metric", "time", "--json").json["series"]
    assert series["commits"] == [commits[0], commits[16], commits[17]]
    assert [(change["index"], change["cause"]) for change in series["changes"]] == [(1, "code")]
    assert write_site(store) == f"{store.url}/site/index.html"
    assert "index.html" in store.files("site")


def test_the_announced_command_names_the_commit_among_sixteen(nights, shared_project):
    _, commits, reviews = nights
    done = shared_project.run(*shlex.split(reviews[1].announced[0].bisect)[1:], "--json")
    assert (done.returncode, done.json["commit"]) == (0, commits[CULPRIT]), done.stderr
    assert done.json["explanations"][0]["lines"][0]["source"] == "return sum(range(16000))"
    (skipped,) = [probe for probe in done.json["probes"] if probe["standing"] == "skipped"]
    assert skipped["head"] == commits[BROKEN]
    assert "build" in skipped["reason"]
    assert shared_project.git("status", "--porcelain", "--untracked-files=no") == ""
    assert shared_project.git("rev-parse", "HEAD") == commits[-1]


def test_a_range_that_is_backwards_is_refused(project):
    suite = project.write("cases.py", "")
    older, newer = project.commit(), project.commit("newer")
    with pytest.raises(InputError, match="--base is the older"):
        bisect_range(Job(str(suite)), newer, older, None, print, print)


def test_a_case_that_only_a_token_makes_is_selected_in_every_probe(project, monkeypatch):
    suite = project.write("cases.py", "")
    commits = [project.commit(str(number)) for number in range(3)]
    case, selections = Case("command", "g", "f"), []

    def compare(job, *_):
        selections.append(job.selection)
        found = [Comparison(case, TIME, "regressed", "", 0.02, 2.0, 1.9, 2.1)]
        return nullcontext(SimpleNamespace(comparisons=lambda: found, explain=lambda _: ()))

    monkeypatch.setattr("benchgate.pipeline.bisecting._compared", compare)
    job = Job(str(suite), Selection(tokens=("f(n=3)",)))
    bisect_range(job, commits[0], commits[2], None, print, print)
    assert [selection.tokens for selection in selections] == [("f(n=3)",)] * 2
