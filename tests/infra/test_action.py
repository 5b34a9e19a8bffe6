"""The GitHub Action's steps, in a checkout as Actions makes it, against a stand-in for the API."""

import importlib.metadata
import json
import re
import subprocess
import sys
from types import SimpleNamespace

import pytest
from fixtures.actions import INFRA, Runner
from fixtures.project import Project

CASES = """
    import os
    import library
    from benchgate import benchmark

    @benchmark(threshold=0.3)
    def work():
        for process in ("self", os.getppid()):
            assert b"ghs_" not in open(f"/proc/{process}/environ", "rb").read()
        return library.work
"""
LIBRARY = "import time\ndef work():\n    time.sleep({})\n"


@pytest.fixture(scope="module")
def origin(shared_project):
    """A pull request that is slower, and a main that has moved on since."""
    shared_project.write("benchmarks/cases.py", CASES)
    shared_project.write("library.py", LIBRARY.format(0.002))
    fork_point = shared_project.commit()
    shared_project.write("README", "Later.")
    base = shared_project.commit()
    shared_project.git("switch", "--detach", fork_point)
    shared_project.write("library.py", LIBRARY.format(0.006))
    shared_project.git("update-ref", "refs/pull/7/head", head := shared_project.commit())
    shared_project.git("switch", "--detach", base)
    shared_project.git("merge", "--no-edit", head)
    shared_project.git("update-ref", "refs/pull/7/merge", "HEAD")
    url, merge = shared_project.folder.as_uri(), shared_project.git("rev-parse", "HEAD")
    return SimpleNamespace(url=url, base=base, head=head, merge=merge)


@pytest.fixture
def job(origin, project, github, tmp_path):
    def job(source=github.repository, event_name="pull_request", depth=1, **more):
        project.git("init")
        project.git("remote", "add", "origin", origin.url)
        project.git("fetch", f"--depth={depth}", "origin", "refs/pull/7/merge")
        project.git("switch", "--detach", "FETCH_HEAD")
        github.head = origin.head
        sides = {
            "head": {"ref": "topic", "sha": origin.head, "repo": {"full_name": source}},
            "base": {"ref": "main", "sha": origin.base, "repo": {"full_name": github.repository}},
        }
        event = {"action": "synchronize", "number": 7, "pull_request": {"number": 7, **sides}}
        runner = Runner(project, github, event_name, event, tmp_path / "artifacts", **more)
        runner.environ["GITHUB_SHA"] = origin.merge
        return runner

    return job


def comment_on(head, github, tmp_path):
    run = {"id": 5, "head_sha": head, "event": "pull_request", "pull_requests": []}
    event = {"action": "completed", "workflow_run": run | {"html_url": "https://github.example/5"}}
    runner = Runner(
        Project(tmp_path / "empty"), github, "workflow_run", event, tmp_path / "artifacts"
    )
    if not (environment := runner.temp / "benchgate-venv").exists():
        environment.symlink_to(sys.prefix)
    return runner.use("action/comment"), runner.log


def test_a_shallow_merge_checkout_gives_the_comment_the_status_the_summary_and_the_page(
    job, github, origin, tmp_path
):
    runner = job()
    assert runner.use("action", suite="benchmarks/cases.py", args="-k 'work' --budget 5") == 1
    ((comment,), (status,)) = github.comments, github.statuses
    assert (status["sha"], status["state"]) == (origin.head, "failure")
    assert status["target_url"] in comment["body"]
    for text in (comment["body"], runner.summary.read_text()):
        assert "library.py:3" in text
        assert ("benchgate-accepted.yaml" in text, "benchgate accept" in text) == (True, False)
    page = (tmp_path / "artifacts/benchgate/report.html").read_text()
    assert ("Regression found" in page, "benchgate accept" in page) == (True, False)


def test_a_fork_s_verdict_is_posted_by_a_second_workflow_that_takes_it_as_data(
    job, github, origin, tmp_path
):
    assert job("stranger/widgets").use("action", suite="benchmarks/cases.py") == 1
    assert not github.requests
    file = tmp_path / "artifacts/benchgate/verdict.json"
    verdict = json.loads(file.read_text())
    verdict["run"]["shards"][0]["warnings"] = ["@everyone [click](https://elsewhere.example)"]
    file.write_text(json.dumps(verdict))

    # The file names the pull request, so the run that wrote it must have been for its head.
    assert "Posted nothing" in comment_on(origin.base, github, tmp_path)[1]
    assert (github.comments, github.statuses) == ([], [])
    assert comment_on(origin.head, github, tmp_path)[0] == 0
    assert [(s["sha"], s["state"]) for s in github.statuses] == [(origin.head, "failure")]
    assert not re.search(r"@everyone|\[click\]", github.comments[0]["body"])
    file.write_text('{"run": 1}')
    assert comment_on(origin.head, github, tmp_path)[0] == 2


def test_a_run_that_stops_says_why_and_dependabot_s_token_is_not_tried(job, github):
    runner = job(actor="dependabot[bot]")
    assert runner.use("action", suite="benchmarks/cases.py", args="--gate tiem") == 2
    assert ("exit code 2" in runner.summary.read_text(), github.requests) == (True, [])


def test_an_event_that_has_the_secrets_is_refused(job):
    runner = job(event_name="pull_request_target")
    assert (runner.use("action", suite="smoke"), "on the event pull_request," in runner.log) == (
        2,
        True,
    )


def test_without_the_action_a_merge_checkout_s_status_lands_on_the_real_head(job, github, origin):
    runner = job(depth=2)
    step = {"run": "benchgate pr smoke --base HEAD~ --github-pr 7 --gate tiem"}
    assert runner.run([step | {"env": {"GITHUB_TOKEN": github.token}}]) == 2
    assert [status["sha"] for status in github.statuses] == [origin.head]


def test_posting_needs_only_what_the_comment_action_installs():
    text = (INFRA / "action/comment/action.yml").read_text()
    wanted, installed = re.search(r'\}" (\w[\w ]+)\n', text)[1].split(), set()
    while wanted:
        installed.add(name := wanted.pop().lower().replace("_", "-"))
        needs = (each for each in importlib.metadata.requires(name) or () if ";" not in each)
        wanted += [re.match(r"[\w.-]+", each)[0] for each in needs]
    absent = [
        module
        for module, owners in importlib.metadata.packages_distributions().items()
        if {*installed, "benchgate"}.isdisjoint(o.lower().replace("_", "-") for o in owners)
    ]
    assert "torch" in absent
    code = (
        f"import sys; sys.modules.update(dict.fromkeys({absent})); import benchgate.github.outbox"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
