"""The control worker's part of a run, with what agents would upload put in the store by hand."""

import pytest
from fixtures.deployed import Deployed, died
from prefect.exceptions import TerminationSignal

from benchgate.fleet.settings import Settings
from benchgate.flows import on_agents
from benchgate.flows.states import final_state


@pytest.fixture
def run(tmp_path, github, scribe_endpoint, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("BENCHGATE_SPOOL", raising=False)
    variables = {
        "GITHUB_API_URL": github.api_url,
        "GITHUB_TOKEN": github.token,
        "GITHUB_REPOSITORY": github.repository,
    }
    for name, value in (variables | scribe_endpoint.environ).items():
        monkeypatch.setenv(name, value)
    return Deployed(tmp_path, 2)


@pytest.fixture
def bench(run, github, monkeypatch):
    def bench(agents):
        monkeypatch.setattr(on_agents, "dispatch", lambda *_: agents())
        return on_agents.bench_on_agents(run.order, Settings(run.store.url), github.pull_request)

    return bench


def test_a_lost_shard_fails_the_run_and_the_rest_reaches_every_destination(
    run, bench, github, scribe_endpoint
):
    outcome = bench(lambda: [run.upload(0), died(1)])
    assert outcome.exit_code == 4
    assert "shard 2 of 2 of t is missing: it died" in final_state(outcome).message
    assert outcome.results.endswith(f"results/{run.id}.parquet")
    assert "1 shard lost" in github.comments[0]["body"]
    assert len(scribe_endpoint.entries()) == len(outcome.run.results)


def test_an_os_error_replaces_the_last_comment(run, bench, github, tmp_path):
    bench(lambda: [run.upload(0), run.upload(1)])
    assert "20 ok" in github.comments[0]["body"]
    with pytest.raises(IsADirectoryError):
        bench(tmp_path.read_bytes)
    (comment,) = github.comments
    assert "benchgate failed" in comment["body"]


def test_a_cancelled_run_leaves_the_comment_to_the_run_that_replaces_it(bench, github):
    def cancel():
        raise TerminationSignal(15)

    with pytest.raises(TerminationSignal):
        bench(cancel)
    assert not github.requests
