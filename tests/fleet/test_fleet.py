"""A server, MinIO, a control worker and two agents, on a real repository. Tests run in order."""

import json
import re
import secrets
from types import SimpleNamespace

import boto3
import psutil
import pytest
from fixtures.fleet import Fleet, plant_namesakes, wait_for
from fixtures.project import Project

from benchgate import load

WORK = """
import json, os, pathlib
import library
from benchgate import benchmark

seen = json.dumps([__file__, dict(os.environ)])
pathlib.Path({folder!r}, f"seen-{{os.getpid()}}").write_text(seen)

@benchmark(threshold={threshold})
def work():
    return library.work

@benchmark(requires="red")
def only_red():
    return lambda: None
"""
WORK_SUITE = """
benchmarks: [{{path: work.py}}]
threshold: {threshold}
budget: 15
rounds: 1
pass_env: [ALLOWED_FLAG, FORBIDDEN_FLAG, AWS_*, PREFECT_*]
targets: {targets}
"""
STALL = """
import os, pathlib, subprocess, time
from benchgate import benchmark

@benchmark(params={{"n": range(6)}})
def stall(n):
    hold = pathlib.Path({folder!r}, "hold")
    if hold.exists() and hold.read_text() in os.getcwd():
        subprocess.Popen(["sleep", "600"], start_new_session=True)
        hold.with_name("held").touch()
        while hold.exists():
            time.sleep(0.2)
    return lambda: n
"""


@pytest.fixture(scope="module")
def marks(tmp_path_factory):
    return tmp_path_factory.mktemp("marks")


@pytest.fixture(scope="module")
def commits(tmp_path_factory, marks):
    origin = Project(tmp_path_factory.mktemp("origin") / "our library")

    def write(size, threshold, targets):
        origin.write("library.py", f"def work(): return sum(range({size}))")
        origin.write(
            "benchmarks/work.py", WORK.format(folder=str(marks), threshold=threshold / 100)
        )
        suite = WORK_SUITE.format(threshold=f"{threshold}%", targets=targets)
        origin.write("benchmarks/work.yaml", suite)

    write(1000, 10, "{red: {labels: [red]}, blue: {labels: [Blue]}}")
    origin.write("benchmarks/stall.py", STALL.format(folder=str(marks)))
    for name, targets in {
        "shared": "{any: {labels: [cpu], shards: 2}}",
        "apart": "{red: {labels: [red]}, blue: {labels: [blue]}}",
        "twice": "{one: {labels: [green]}, two: {labels: [green]}}",
    }.items():
        suite = f"benchmarks: [{{path: stall.py}}]\nrounds: 1\ntargets: {targets}"
        origin.write(f"benchmarks/{name}.yaml", suite)
    first = origin.commit()
    origin.write("README", "Nothing that runs.")
    clean = origin.commit()
    # Prefect's command line passes an all-digit commit as a number.
    while not re.match(r"[1-9][0-9]{6}", clean):
        origin.git("commit", "--amend", "--message", secrets.token_hex())
        clean = origin.git("rev-parse", "HEAD")
    origin.git("checkout", "--detach")
    write(1800, 99, "{red: {labels: [red]}}")
    slow = origin.commit("Slower, with a gate loose enough to pass it")
    origin.git("update-ref", "refs/pull/7/head", slow)
    origin.git("checkout", "main")
    return SimpleNamespace(origin=origin, first=first, clean=clean, slow=slow)


@pytest.fixture(scope="module")
def fleet(shared_project, minio_server, commits):
    minio_server.start()
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("AWS_PROFILE", raising=False)
        for name, value in minio_server.environ.items():
            patch.setenv(name, value)
        boto3.Session().client("s3").create_bucket(Bucket="fleet")
        shared_project.environ |= minio_server.environ | {
            "ALLOWED_FLAG": "1",
            "FORBIDDEN_FLAG": "1",
        }
        plant_namesakes(shared_project)
        shared_project.write(
            "fleet.yaml",
            f"""
            repository: {commits.origin.folder}
            store: s3://fleet/team
            suite: benchmarks/work.yaml
            cron: 30 3 29 2 *
            timezone: Asia/Tokyo
            """,
        )
        fleet = Fleet(shared_project)
        try:
            fleet.said = fleet.up("fleet.yaml", "--label", "red", "--pass-env", "ALLOWED_*")
            fleet.join("spare", "--label", "blue")
            yield fleet
        finally:
            fleet.stop()


def stored(flow_run):
    run_id = re.search(r"\d{8}-\d{6}-\w{6}", flow_run["state"]["message"])[0]
    return load("s3://fleet/team", run_id=run_id)


def hold(marks, agent):
    (marks / "held").unlink(missing_ok=True)
    (marks / "hold").write_text(f"agents/{agent}")


def assert_nothing_is_left(fleet):
    wait_for(lambda: not fleet.leftovers(), "every process to end", 60)
    unfinished = {"type": {"any_": ["SCHEDULED", "PENDING", "RUNNING", "CANCELLING"]}}
    pool = {"name": {"any_": ["benchgate-agents"]}}
    wait_for(
        lambda: (
            not fleet.post("/flow_runs/filter", flow_runs={"state": unfinished}, work_pools=pool)
        ),
        "every shard to end",
        60,
    )


def test_up_prints_the_url_and_a_command_and_listens_on_loopback_only(fleet):
    assert f"The UI is at http://127.0.0.1:{fleet.port}" in fleet.said
    assert "deployment run bench/pr --watch" in fleet.said
    family = psutil.Process(fleet.processes["up"].pid).children(recursive=True)
    listening = {c.laddr.ip for p in family for c in p.net_connections() if c.status == "LISTEN"}
    assert listening == {"127.0.0.1"}


def test_agents_are_listed_with_their_labels_and_state(fleet):
    agents = fleet.project.run("agents", "--json").json["agents"]
    assert [agent["state"] for agent in agents] == ["idle", "idle"]
    assert sorted(agent["labels"][-1] for agent in agents) == ["blue", "red"]
    assert all("cpu" in agent["labels"] for agent in agents)


def test_deploying_again_changes_nothing(fleet):
    def registered():
        deployments = {
            d["id"]: [s["schedule"] for s in d["schedules"]]
            for d in fleet.post("/deployments/filter")
        }
        others = ("/automations/filter", "/work_pools/filter", "/work_queues/filter")
        return deployments, [sorted(item["id"] for item in fleet.post(path)) for path in others]

    before = registered()
    assert "benchmarks/work.yaml" in fleet.project.run("deploy").stdout
    assert registered() == before
    (schedule,) = [each for schedules in before[0].values() for each in schedules]
    assert (schedule["cron"], schedule["timezone"]) == ("30 3 29 2 *", "Asia/Tokyo")


def test_nights_take_turns_by_a_limit_that_a_restarted_server_remembers(fleet):
    night = fleet.api.get("/deployments/name/bench/nightly").json()
    assert night["global_concurrency_limit"] is None  # Its lease would be in the server's memory.
    queue = f"/work_pools/benchgate-control/queues/{night['work_queue_name']}"
    assert fleet.api.get(queue).json()["concurrency_limit"] == 1


@pytest.fixture(scope="module")
def slow_run(fleet):
    return fleet.watch("bench/pr", "pr=7")


def test_a_planted_slowdown_fails_the_run_though_head_loosens_its_gate(slow_run, commits):
    code, run = slow_run
    assert (code != 0, run["state_type"]) == (True, "FAILED")
    assert re.search(r"Regressed: work \d\.\d+×", run["state"]["message"])
    rows = stored(run).query("name == 'work' and metric == 'time'")
    assert rows.dropna(subset="verdict").set_index("target")["verdict"].to_dict() == {
        "red": "regressed",
        "blue": "regressed",
    }
    assert dict(zip(rows["side"], rows["commit"], strict=True)) == {
        "base": commits.clean,
        "head": commits.slow,
    }


def test_each_target_ran_on_the_agent_with_its_labels(fleet, slow_run):
    queues = {
        s["parameters"]["target"]: s["work_queue_name"] for s in fleet.shards(slow_run[1]["id"])
    }
    assert queues["blue"] == "spare" != queues["red"]
    rows = stored(slow_run[1]).query("name == 'only_red'")
    assert set(zip(rows["target"], rows["status"], strict=True)) == {
        ("red", "ok"),
        ("blue", "skipped"),
    }


def test_the_run_s_page_shows_progress_and_the_report(fleet, slow_run):
    artifacts = fleet.artifacts(slow_run[1]["id"])
    assert {each["data"] for each in artifacts if each["type"] == "progress"} == {100}
    (report,) = (each["data"] for each in artifacts if each["key"] == "benchgate-report")
    assert "regressed" in report


def test_the_code_runs_on_agents_only_and_gets_only_what_they_allow(slow_run, marks, minio_server):
    seen = [json.loads(path.read_text()) for path in marks.glob("seen-*")]
    assert {("ALLOWED_FLAG" in env, "agents/spare" in file) for file, env in seen} == {
        (True, False),
        (False, True),
    }
    for file, env in seen:
        assert "/agents/" in file
        assert not [name for name in env if name.startswith(("FORBIDDEN", "AWS_", "PREFECT_"))]
        assert minio_server.environ["AWS_SECRET_ACCESS_KEY"] not in env.values()


def test_a_clean_commit_passes_and_is_compared_with_its_first_parent(fleet, commits):
    code, run = fleet.watch("bench/pr", f"head={commits.clean[:7]}", "filter=work")
    assert (code, run["state_type"]) == (0, "COMPLETED")
    assert set(stored(run)["commit"]) == {commits.first, commits.clean}


def test_the_command_that_up_suggests_runs_as_pasted(fleet):
    done = fleet.project.paste(re.search(".*deployment run bench/pr.*", fleet.said)[0])
    assert done.returncode == 0, done.stdout + done.stderr


def test_an_unserved_label_is_an_error_that_lists_those_on_offer(fleet):
    # Were the job variable obeyed, the run would crash before it could say anything.
    request = {"parameters": {"labels": "h100"}, "job_variables": {"command": "false"}}
    run = fleet.ended(fleet.submit("bench/adhoc", **request))
    assert run["state_type"] == "FAILED"
    assert re.search(r"no live agent.*h100.*spare has cpu.*blue", run["state"]["message"])
    assert not fleet.shards(run["id"])


def test_a_commit_that_was_read_as_a_float_is_refused_not_guessed(fleet):
    run = fleet.ended(fleet.submit("bench/pr", parameters={"head": 12e45}))
    assert run["state_type"] == "FAILED"
    assert "quote it" in run["state"]["message"]
    assert "Traceback" not in (fleet.project.folder / ".benchgate/logs/control.log").read_text()


def test_a_newer_run_cancels_the_older_and_cancelling_stops_every_process(fleet, marks):
    hold(marks, "")
    parameters = {"pr": 7, "suite": "benchmarks/apart.yaml"}
    older = fleet.submit("bench/pr", parameters=parameters)
    wait_for((marks / "held").exists, "a case to start")
    newer = fleet.submit("bench/pr", parameters=parameters)
    assert fleet.ended(older)["state_type"] == "CANCELLED"
    assert {fleet.ended(s["id"])["state_type"] for s in fleet.shards(older)} == {"CANCELLED"}

    hold(marks, "")
    wait_for((marks / "held").exists, "the newer run to take the freed agents")
    before = set(load("s3://fleet/team")["run_id"])
    assert fleet.prefect("flow-run", "cancel", newer).returncode == 0
    assert fleet.ended(newer)["state_type"] == "CANCELLED"
    assert_nothing_is_left(fleet)
    assert set(load("s3://fleet/team")["run_id"]) == before
    logs = fleet.post("/logs/filter", logs={"flow_run_id": {"any_": [older]}})
    assert not [line for line in logs if "Crash detected" in line["message"]]
    bars = [each for each in fleet.artifacts(older) if each["type"] == "progress"]
    assert [bar["description"] for bar in bars] == ["Stopped"]


def test_a_dead_agent_s_shard_goes_to_another_and_is_counted_once(fleet, marks):
    hold(marks, "spare")
    run_id = fleet.submit("bench/adhoc", parameters={"suite": "benchmarks/shared.yaml"})
    wait_for((marks / "held").exists, "a case to start")
    # The flow's process too, so that only the missing heartbeats tell of it.
    agent = psutil.Process(fleet.processes["spare"].pid)
    for process in (agent, *agent.children()):
        process.kill()
    run = fleet.ended(run_id)
    assert run["state_type"] == "COMPLETED"
    rows = stored(run).query("metric == 'time'")
    assert sorted(rows["params"]) == [f'{{"n": {n}}}' for n in range(6)]
    assert sorted(set(rows["attempt"])) == [0, 1]
    assert sorted(s["state_type"] for s in fleet.shards(run_id)) == [*["COMPLETED"] * 2, "CRASHED"]
    assert_nothing_is_left(fleet)


def test_with_no_other_agent_the_rest_is_published_and_the_run_fails(fleet, marks):
    fleet.processes["spare"].wait()
    fleet.join("spare", "--label", "blue")
    hold(marks, "spare")
    run_id = fleet.submit("bench/adhoc", parameters={"suite": "benchmarks/apart.yaml"})
    wait_for((marks / "held").exists, "a case to start")
    fleet.processes["spare"].kill()
    run = fleet.ended(run_id)
    assert run["state_type"] == "FAILED"
    assert "shard 1 of 1 of blue is missing" in run["state"]["message"]
    rows = stored(run).query("metric == 'time' or status != 'ok'")
    assert rows.groupby(["target", "status"]).size().to_dict() == {
        ("red", "ok"): 6,
        ("blue", "failed"): 1,
    }
    assert_nothing_is_left(fleet)


@pytest.mark.slow
def test_a_run_outlasts_restarts_of_the_server_and_the_store(fleet, marks, minio_server):
    fleet.processes["up"].terminate()
    fleet.processes["up"].wait()
    fleet.serve()
    control = fleet.start("control", "control")
    fleet.join("both", "--label", "green")
    hold(marks, "both")
    run_id = fleet.submit("bench/adhoc", parameters={"suite": "benchmarks/twice.yaml"})
    wait_for((marks / "held").exists, "a case to start")

    # The first shard finishes, while the second waits for the agent.
    fleet.kill("server")
    minio_server.stop()
    (marks / "hold").unlink()
    agent = fleet.project.folder / "both.log"
    wait_for(lambda: "in the store s3://fleet/team" in agent.read_text(), "the upload to fail")
    minio_server.start()
    hold(marks, "both")
    fleet.serve()
    wait_for((marks / "held").exists, "the agent to take the second shard")

    # The second finishes unseen, so that the merge finds both services down.
    (flow,) = psutil.Process(fleet.processes["control"].pid).children()
    flow.suspend()
    (marks / "hold").unlink()
    assert [fleet.ended(s["id"])["state_type"] for s in fleet.shards(run_id)] == ["COMPLETED"] * 2
    before = set(load("s3://fleet/team")["run_id"])
    minio_server.stop()
    flow.resume()
    wait_for(lambda: "in the store s3://fleet/team" in control.read_text(), "collecting to fail")
    fleet.kill("server")
    minio_server.start()
    wait_for(lambda: set(load("s3://fleet/team")["run_id"]) - before, "the merge")
    fleet.serve()

    run = fleet.ended(run_id)
    assert run["state_type"] == "COMPLETED"
    rows = stored(run).query("metric == 'time'")
    assert rows.groupby(["target", "attempt"]).size().to_dict() == {("one", 0): 6, ("two", 0): 6}
    assert "benchgate-report" in {each["key"] for each in fleet.artifacts(run_id)}
