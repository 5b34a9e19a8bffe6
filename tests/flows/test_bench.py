"""The flow `bench`, on Prefect's embedded server."""

import contextlib
import sqlite3
import subprocess
import sys

import pandas as pd
import pytest
from fixtures.fleet import plant_namesakes
from fixtures.minio import free_port

from benchgate.errors import InputError
from benchgate.records.job import Job, Sides
from benchgate.tasks.measuring import resolve

BENCHMARK = """
import library
from benchgate import benchmark, skip

@benchmark
def work():
    return library.work

@benchmark
def absent():
    skip("not today")
"""
STAGES = {
    *("resolve", "capture_environment", "expand_suite", "execute", "consolidate", "upload"),
    *("merge", "report", "log_to_scribe"),
}


@pytest.fixture(scope="module")
def project(shared_project):
    shared_project.write("bench.py", BENCHMARK)
    shared_project.write("library.py", "def work(): return sum(range(1000))")
    plant_namesakes(shared_project)
    shared_project.commit()
    return shared_project


@pytest.fixture(scope="module")
def flow_run(project):
    return project.run("run", "bench.py", "--rounds", "2", "--prefect", "--json")


def ask_prefect(project, query):
    path = f"{project.environ['PREFECT_HOME']}/prefect.db"
    with contextlib.closing(sqlite3.connect(path)) as database:
        return database.execute(query).fetchall()


def last_state(project):
    query = """
        select state_type from flow_run join flow on flow.id = flow_id
        where flow.name = 'bench' order by flow_run.created desc
    """
    return ask_prefect(project, query)[0][0]


def test_every_stage_is_a_task_that_the_server_recorded(project, flow_run):
    assert flow_run.returncode == 0
    tasks = ask_prefect(project, "select name from task_run where state_type = 'COMPLETED'")
    assert {name.rpartition("-")[0] for (name,) in tasks} >= STAGES


def test_the_flow_and_the_command_store_the_same_kind_of_record(project, flow_run):
    direct = project.run("run", "bench.py", "--rounds", "2", "--json")
    store = project.folder / ".benchgate" / "store"
    ids = [done.json["run_id"] for done in (flow_run, direct)]
    ours, theirs = (pd.read_parquet(store / "results" / f"{run}.parquet") for run in ids)
    same = ["name", "token", "status", "reason", "metric", "unit", "method", "fingerprint"]
    assert ours.dtypes.equals(theirs.dtypes)
    assert ours[same].equals(theirs[same])
    assert set(ours["status"]) == {"ok", "skipped"}
    first, second = ({p.name for p in (store / "runs" / run).rglob("*")} for run in ids)
    assert first == second


def test_a_regression_fails_the_flow_and_is_published_as_an_artifact(project):
    project.write("library.py", "def work(): return sum(range(4000))")
    done = project.run("pr", "bench.py", "--base", "HEAD", "--prefect")
    assert (done.returncode, last_state(project)) == (1, "FAILED")
    reports = ask_prefect(project, "select data from artifact where type = 'markdown'")
    assert any("regressed" in text and "work" in text for (text,) in reports)


def test_a_store_that_is_down_fails_the_flow_and_keeps_the_results(project):
    blocker = project.write("../blocker", "a file where the store's folder should be")
    done = project.run(
        "run", "bench.py", "--rounds", "1", "--prefect", "--store", blocker / "store"
    )
    assert (done.returncode, last_state(project)) == (4, "FAILED")
    blocker.unlink()
    assert project.run("publish").returncode == 0
    assert "work" in set(pd.read_parquet(blocker / "store" / "results")["name"])


def test_the_command_s_store_reaches_the_flow_but_is_none_of_its_parameters(project):
    done = project.run("run", "bench.py", "--rounds", "1", "--prefect", "--store", "elsewhere")
    (results,) = (project.folder / "elsewhere/results").iterdir()
    assert f"Results: {results}" in done.stdout
    assert "Scribe: " in done.stdout
    assert "elsewhere" not in str(ask_prefect(project, "select parameters from flow_run"))


def test_the_flow_called_from_python_returns_the_id_of_the_stored_run(project):
    code = "from benchgate.flows.bench import bench; print(bench('bench.py', ['absent']))"
    variables = {
        "BENCHGATE_STORE": "from python",
        "DO_NOT_TRACK": "1",
        "PYTHONSAFEPATH": "1",
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "180",
    }
    run_id = subprocess.check_output(
        [sys.executable, "-c", code], cwd=project.folder, env=project.environ | variables, text=True
    ).strip()
    stored = pd.read_parquet(project.folder / "from python/results" / f"{run_id}.parquet")
    assert set(stored["name"]) == {"absent"}


def test_a_flow_that_fails_after_measuring_still_gives_the_results(project):
    # A folder in the way of the flow's last file stands in for a disk that has just filled.
    project.write(
        "blocking.py",
        """
        from pathlib import Path
        from benchgate import benchmark

        @benchmark
        def work():
            (max(Path().glob(".benchgate/runs/*")) / "outcome.json").mkdir(exist_ok=True)
            return lambda: None
        """,
    )
    done = project.run("run", "blocking.py", "--rounds", "1", "--prefect", "--json")
    assert (done.returncode, done.json["cases"][0]["status"]) == (4, "ok")
    assert (project.folder / f".benchgate/store/results/{done.json['run_id']}.parquet").exists()


def test_run_id_takes_only_the_exact_id_of_a_run_that_has_no_verdicts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    workspace = resolve(Job(sides=Sides()), "")
    assert resolve(Job(), workspace.info.id) == workspace
    with pytest.raises(InputError, match="leave run_id empty"):
        resolve(Job(), "latest")
    workspace.verdicts.touch()
    with pytest.raises(InputError, match="leave run_id empty"):
        resolve(Job(), workspace.info.id)


def test_importing_the_pipeline_loads_neither_prefect_nor_pyarrow():
    code = "import sys, benchgate.cli.running; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split())
    assert loaded & {"benchgate.flows.bench", "prefect", "pyarrow"} == {"benchgate.flows.bench"}


def test_bad_input_is_a_message_with_no_traceback(project):
    done = project.run("run", "bench.py", "-k", "nothing", "--prefect")
    assert (done.returncode, last_state(project)) == (2, "FAILED")
    (message,) = [line for line in done.stderr.splitlines() if line.startswith("benchgate: ")]
    assert "nothing" in message


def test_a_server_that_is_down_is_named_without_its_password(project):
    address = f"127.0.0.1:{free_port()}"
    server = {"PREFECT_API_URL": f"http://me:hunter2@{address}/api"}
    done = project.run("run", "bench.py", "--prefect", env=server)
    assert (done.returncode, "hunter2" in done.stderr) == (4, False)
    assert f"cannot reach the Prefect server at {address}" in done.stderr
