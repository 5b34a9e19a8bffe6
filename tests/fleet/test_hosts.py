"""A server, a store and two agents on four hosts, of which one agent is cut off."""

import re
import subprocess

import boto3
import httpx
import pytest
from fixtures.fleet import Fleet, wait_for
from fixtures.hosts import Network
from fixtures.minio import Minio, find_minio
from fixtures.project import Project

from benchgate import load

AUTH = ("team", "only-for-this-test")
CASES = """
    import os, pathlib, time
    from benchgate import benchmark

    @benchmark(params={{"n": range(12)}})
    def stall(n):
        hold = pathlib.Path({hold!r})
        while hold.exists() and "agents/far" in os.getcwd():
            hold.with_name("held").touch()
            time.sleep(0.2)
        return lambda: n
"""
SUITE = "benchmarks: [{path: cases.py}]\nrounds: 1\ntargets: {any: {labels: [remote], shards: 2}}"


@pytest.fixture
def network():
    with Network(["server", "store", "near", "far"]) as network, network.on("server"):
        yield network


@pytest.fixture
def store(network, tmp_path, monkeypatch):
    """MinIO and the repository, which the others reach only over the network."""
    origin, address = Project(tmp_path / "git" / "library"), network.addresses["store"]
    origin.write("cases.py", CASES.format(hold=str(tmp_path / "hold")))
    origin.write("suite.yaml", SUITE)
    origin.commit()
    minio = Minio(find_minio(), tmp_path, address)
    with network.on("store"):
        minio.start()
        serving = [f"--base-path={origin.folder.parent}", f"--listen={address}", "--export-all"]
        git = subprocess.Popen([f"{origin.git('--exec-path')}/git-daemon", *serving])
    monkeypatch.delenv("AWS_PROFILE", raising=False)
    for name, value in (minio.environ | {"no_proxy": "*", "NO_PROXY": "*"}).items():
        monkeypatch.setenv(name, value)
    boto3.Session().client("s3").create_bucket(Bucket="hosts")
    yield minio
    git.kill()
    git.wait()
    minio.stop()


@pytest.fixture
def fleet(network, store, project):
    auth = dict.fromkeys(
        ("PREFECT_SERVER_API_AUTH_STRING", "PREFECT_API_AUTH_STRING"), ":".join(AUTH)
    )
    project.environ |= store.environ | auth | {"no_proxy": "*", "NO_PROXY": "*"}
    fleet = Fleet(project, host=network.addresses["server"], auth=AUTH)
    try:
        settings = [
            project.write("fleet.yaml", "cron: 30 3 29 2 *"),  # So that no night falls in the test.
            "--repository",
            f"git://{network.addresses['store']}/library",
            "--suite",
            "suite.yaml",
        ]
        fleet.said = fleet.up(
            "--host", network.addresses["server"], *settings, "--store", "s3://hosts"
        )
        for name in ("near", "far"):
            with network.on(name):
                fleet.start(name, "agent", "--name", name, "--label", "remote")
        wait_for(lambda: fleet.is_online("near") and fleet.is_online("far"), "the agents")
        yield fleet
    finally:
        fleet.stop()


def test_a_cut_off_agent_s_shard_is_counted_once_and_the_agent_comes_back(network, fleet, tmp_path):
    (tmp_path / "hold").touch()
    run_id = fleet.submit("bench/adhoc")
    wait_for((tmp_path / "held").exists, "the far agent's case to start")
    network.plug("far", False)
    (tmp_path / "hold").unlink()  # It finishes measuring, but can tell nobody.
    run = fleet.ended(run_id)
    assert run["state_type"] == "COMPLETED"
    states = sorted((s["work_queue_name"], s["state_type"]) for s in fleet.shards(run_id))
    assert states == [("far", "CRASHED"), ("near", "COMPLETED"), ("near", "COMPLETED")]

    network.plug("far", True)
    wait_for(lambda: fleet.is_online("far") and not fleet.leftovers(), "the agent to come back")
    rows = load("s3://hosts", metric="time")
    assert sorted(rows["params"]) == sorted(f'{{"n": {n}}}' for n in range(12))

    site = re.search("The history is at (.*)", fleet.said)[1]
    with network.on("near"), httpx.Client(trust_env=False) as client:
        assert [client.get(site, auth=auth).status_code for auth in (None, AUTH)] == [401, 200]
