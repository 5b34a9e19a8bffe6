"""A team's nights under ``benchgate up``, with a store on MinIO. Tests run in order."""

import re
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import boto3
import httpx
import psutil
import pytest
import yaml
from fixtures.actions import INFRA, Runner
from fixtures.fleet import Fleet, wait_for

from benchgate.store.location import open_store

STORE = "s3://nights/team"
CASES = """
    import pathlib, time
    import library
    from benchgate import benchmark

    @benchmark(threshold=0.3)
    def work():
        hold = pathlib.Path({hold!r})
        while hold.exists():
            hold.with_name("held").touch()
            time.sleep(0.2)
        return library.work
"""


@pytest.fixture(scope="module")
def hold(tmp_path_factory):
    """While this file exists, the case waits in its set-up."""
    return tmp_path_factory.mktemp("marks") / "hold"


@pytest.fixture(scope="module")
def fleet(shared_project, minio_server, hold):
    shared_project.write(".gitignore", "*.log\n*.html\n__pycache__")
    shared_project.write("library.py", "import time\ndef work():\n    time.sleep(0.002)\n")
    shared_project.write("benchmarks/cases.py", CASES.format(hold=str(hold)))
    shared_project.write("benchmarks/suite.yaml", "rounds: 1\nbenchmarks: [{path: cases.py}]")
    shared_project.commit()
    minio_server.start()
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("AWS_PROFILE", raising=False)
        for name, value in minio_server.environ.items():
            patch.setenv(name, value)
        boto3.Session().client("s3").create_bucket(Bucket="nights")
        shared_project.environ |= minio_server.environ
        fleet = Fleet(shared_project)
        try:
            fleet.said = fleet.up(
                "--repository", ".", "--suite", "benchmarks/suite.yaml", "--store", STORE
            )
            yield fleet
        finally:
            fleet.stop()


def deployment(fleet, name):
    return fleet.api.get(f"/deployments/name/{name}").json()


def test_the_schedule_as_edited_in_the_ui_fires_a_night_and_ctrl_c_stops_everything(fleet, hold):
    hold.touch()
    night = deployment(fleet, "bench/nightly")
    soon = datetime.now(UTC) + timedelta(seconds=10)
    schedule = {"schedule": {"interval": 86400, "anchor_date": soon.isoformat(), "timezone": "UTC"}}
    path = f"/deployments/{night['id']}/schedules/{night['schedules'][0]['id']}"
    fleet.api.patch(path, json=schedule).raise_for_status()
    # Schedule from before that night, which then runs however late this request arrives.
    since = {"start_time": (soon - timedelta(seconds=10)).isoformat()}
    fleet.api.post(f"/deployments/{night['id']}/schedule", json=since).raise_for_status()
    wait_for(hold.with_name("held").exists, "the night's case to start")
    running = {"state": {"type": {"any_": ["RUNNING"]}}, "deployment_id": {"any_": [night["id"]]}}
    (fleet.interrupted,) = fleet.post("/flow_runs/filter", flow_runs=running)
    assert fleet.interrupted["auto_scheduled"]

    up = fleet.processes["up"]
    family = psutil.Process(up.pid).children(recursive=True)
    up.send_signal(signal.SIGINT)
    assert up.wait(120) == 0
    wait_for(lambda: not fleet.leftovers(), "every process to end", 10)
    assert not [p for p in family if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]
    assert "Traceback" not in (fleet.project.folder / "up.log").read_text()


def test_a_plain_restart_keeps_the_settings_and_ends_that_night_so_that_the_next_runs(fleet, hold):
    hold.unlink(missing_ok=True)
    restarted = datetime.now(UTC)
    fleet.said = fleet.up()
    (agent,) = fleet.post("/work_pools/benchgate-agents/workers/filter")
    assert datetime.fromisoformat(agent["last_heartbeat_time"]) > restarted
    assert all(text in fleet.said for text in ("benchmarks/suite.yaml", STORE, "my project"))
    assert deployment(fleet, "bench/nightly")["schedules"][0]["schedule"]["interval"] == 86400
    night = fleet.ended(fleet.submit("bench/nightly"))
    assert fleet.flow_run(fleet.interrupted["id"])["state_type"] == "CRASHED"
    assert night["state_type"] == "COMPLETED"
    assert night["state"]["message"].startswith("Nothing was compared")
    assert deployment(fleet, "shard/agent")["status"] == "READY"


@pytest.fixture(scope="module")
def slower(fleet):
    fleet.project.commit("Before")
    fleet.project.write("library.py", "import time\ndef work():\n    time.sleep(0.006)\n")
    culprit = fleet.project.commit("Wait longer")
    run = fleet.ended(fleet.submit("bench/nightly"))
    artifacts = [(each["key"], each["data"]) for each in fleet.artifacts(run["id"]) if each["key"]]
    assert len(dict(artifacts)) == len(artifacts)
    named = f'at {culprit[:12]} "Wait longer" by test'
    return SimpleNamespace(culprit=culprit, run=run, artifacts=dict(artifacts), named=named)


def test_the_night_names_the_commit_its_author_and_its_line(fleet, slower):
    assert slower.run["state_type"] == "COMPLETED"
    assert re.match(
        f"1 new regression: work time: .* {slower.named}", slower.run["state"]["message"]
    )
    warnings = {"flow_run_id": {"any_": [slower.run["id"]]}, "level": {"ge_": 30}}
    wait_for(
        lambda: [
            w for w in fleet.post("/logs/filter", logs=warnings) if slower.named in w["message"]
        ],
        "the warning, which comes late",
    )
    assert "`library.py:3`" in slower.artifacts["benchgate-regressions"]
    wanted = {"event": {"name": ["benchgate.regression.confirmed"]}}
    (event,) = wait_for(lambda: fleet.post("/events/filter", filter=wanted)["events"], "the event")
    (found,) = event["payload"]["regressions"]
    assert (found["commit"], found["author"]) == (slower.culprit, "test")
    assert found["lines"] == "library.py:3: time.sleep(0.006)"


def test_the_run_links_to_the_site_that_up_serves(fleet, slower):
    url = re.search(r"\((.*)\)", slower.artifacts["benchgate-history"])[1]
    assert f"The history is at {url}" in fleet.said
    with httpx.Client(trust_env=False) as client:
        assert "1 open regression" in client.get(url).text
        assert client.get(f"{url}data/catalogue.js?build").is_success
        assert client.get(f"{url}..%2Fresults").status_code == 404
        assert client.get(url, headers={"Host": "elsewhere.example"}).status_code == 403


def test_the_commands_of_the_site_that_the_night_wrote_run_as_pasted(
    fleet, slower, browser, tmp_path
):
    store = open_store(STORE)
    for name in store.files("site"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(store.read(f"site/{name}"))
    with browser.new_page() as page:
        page.goto((tmp_path / "index.html").as_uri())
        assert "“Wait longer” by test" in page.inner_text(".card.bad")
        bisect, accept = page.locator(".command").all_inner_texts()
        page.click(".card.bad h3 a")
        export = page.get_by_text("benchgate export").inner_text()
    assert f"First slow commit: {slower.culprit}" in fleet.project.paste(bisect).stdout
    assert fleet.project.paste(export).returncode == 0
    assert len([*fleet.project.folder.glob("*.html")]) == 1
    assert f"`{accept}`" in slower.artifacts["benchgate-regressions"]
    assert "Accepted cases::work()" in fleet.project.paste(accept).stdout


def test_the_next_night_closes_what_was_accepted_afterwards(fleet, slower):
    fleet.project.commit("Accept it")
    night = fleet.ended(fleet.submit("bench/nightly"))
    artifacts = {each["key"]: each["data"] for each in fleet.artifacts(night["id"])}
    assert re.search("## Closed\n.*accepted: say why here", artifacts["benchgate-nightly"], re.S)


def test_the_workflow_for_a_fleet_prints_why_its_run_failed(fleet, github, tmp_path):
    sides = {"head": {"sha": "0" * 40}, "base": {"ref": "main"}}
    runner = Runner(
        fleet.project, github, "pull_request", {"pull_request": {"number": 7, **sides}}, tmp_path
    )
    runner.context["secrets"] = {"PREFECT_API_URL": fleet.project.environ["PREFECT_API_URL"]}
    steps = yaml.safe_load((INFRA / "benchmarks.yml").read_text())["jobs"]["gate"]["steps"]
    assert runner.run(steps[-1:]) == 1
    assert "is not a commit in" in runner.summary.read_text()


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        (
            {"suite": "benchmarks/suit.yaml"},
            'commit .* has no suite .*mean "benchmarks/suite.yaml"',
        ),
        ({"labels": "cpus"}, 'no live agent has .*did you mean "cpu"'),
        ({"filter": "wrok"}, 'the filter "wrok" matches no case; did you mean "work"'),
    ],
)
def test_a_mistyped_field_gives_the_cause_first_and_the_nearest_name(fleet, parameters, message):
    before = open_store(STORE).sizes("results")
    run = fleet.ended(fleet.submit("bench/adhoc", parameters=parameters))
    assert re.match(message, run["state"]["message"])
    assert open_store(STORE).sizes("results") == before


def test_submissions_that_meet_in_the_database_all_succeed(fleet):
    path = f"/deployments/{deployment(fleet, 'bench/adhoc')['id']}/create_flow_run"
    later = {
        "state": {"type": "SCHEDULED", "state_details": {"scheduled_time": "2099-01-01T00:00:00Z"}}
    }
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: fleet.api.post(path, json=later), range(24)))
    assert [answer.status_code for answer in answers] == [201] * 24
    assert len({answer.json()["id"] for answer in answers}) == 24
