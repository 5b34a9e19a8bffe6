"""What a pull request is told when a comparison stops, or cannot be delivered."""

import pytest
import typer

from benchgate.cli import running
from benchgate.cli.pr import pr
from benchgate.errors import InfrastructureError, InputError


@pytest.fixture
def compare(project, github, monkeypatch):
    project.write("ops.py", "")
    project.write("suite.yaml", "build: 'false'\nbenchmarks: [{kind: function, path: ops.py}]")
    project.commit("the head that is asked for")
    project.commit("a later one")
    monkeypatch.chdir(project.folder)
    monkeypatch.delenv("BENCHGATE_STORE", raising=False)
    monkeypatch.setenv("GITHUB_API_URL", github.api_url)
    monkeypatch.setenv("GITHUB_TOKEN", github.token)
    monkeypatch.setenv("GITHUB_REPOSITORY", github.repository)
    return lambda **options: pr("suite.yaml", "HEAD~", github_pr=github.pull_request, **options)


def test_each_stop_replaces_the_comment_and_sets_an_error_on_head(project, github, compare):
    with pytest.raises(InputError, match="a store cannot be at"):
        compare(store="gs://bucket")
    assert "a store cannot be at" in github.comments[0]["body"]
    with pytest.raises(InfrastructureError, match="the build"):
        compare(head="HEAD~")
    (comment,) = github.comments
    assert "❌" in comment["body"]
    assert "exited with status 1" in comment["body"]
    assert [(status["sha"], status["state"]) for status in github.statuses] == [
        (project.git("rev-parse", ref), "error") for ref in ("HEAD", "HEAD~")
    ]


def test_an_interruption_is_told_too(github, compare, monkeypatch):
    def press_ctrl_c(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(running, "measure", press_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        compare()
    assert "was interrupted" in github.comments[0]["body"]


def test_a_github_that_refuses_does_not_hide_the_cause(github, compare):
    github.token = "another"
    with pytest.raises(InfrastructureError, match="the build"):
        compare()


@pytest.mark.parametrize(("down", "state"), [("scribe", "failure"), ("store", "error")])
def test_scribe_that_is_down_leaves_the_verdict_in_the_status_but_a_store_does_not(
    project, github, scribe_endpoint, compare, monkeypatch, down, state
):
    project.write("suite.yaml", "benchmarks: [{kind: function, path: ops.py}]")
    project.write("ops.py", "import benchgate\n@benchgate.benchmark\ndef broken(): assert False")
    project.commit("base")
    project.commit("head")
    for name, value in scribe_endpoint.environ.items():
        monkeypatch.setenv(name, value)
    scribe_endpoint.down = down == "scribe"
    store = project.write("../a file", "") / "store" if down == "store" else "store"
    with pytest.raises(typer.Exit) as stop:
        compare(store=str(store))
    assert stop.value.exit_code == 4
    assert [status["state"] for status in github.statuses] == [state]
