"""Every state in which a kill can leave the disk, from a comparison's verdicts to its delivery.

benchmarks/killed_runs.py kills real commands, in every stage.
"""

import contextlib
import shutil
import sys
import threading
from pathlib import Path

import pandas as pd
import pytest
import typer

import benchgate
from benchgate.cli.publish import publish
from benchgate.execution.workspace.folder import Workspace, new_run, undelivered_runs
from benchgate.execution.workspace.journal import write_record
from benchgate.records.case import Case
from benchgate.records.environment import Environment, Host, Software
from benchgate.records.job import Job, Sides
from benchgate.records.metric import TIME
from benchgate.records.result import Measurement, Result, Sample
from benchgate.records.run import Attempt, Shard
from benchgate.store.location import open_store
from benchgate.store.runs import read_run

HERE = Environment(Host("one", "Linux", "6.1", "x86_64"), Software("python", "3.12.1"), "f00d")
VALUES = [1.0, 2.0, 3.0]
RESULTS = tuple(
    Result(
        Case("function", "ops", f"takes {value}"),
        "ok",
        measurements=(Measurement(TIME, "wall", value, samples=(Sample(0, value),)),),
    )
    for value in VALUES
)
FILE_OPERATIONS = {"open", "write", "fsync", "replace", "rename", "unlink", "mkdir", "utime"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("BENCHGATE_SPOOL", "BENCHGATE_STORE", "SCRIBE_GRAPHQL_ENDPOINT"):
        monkeypatch.delenv(name, raising=False)


def judged(store="store"):
    workspace = Workspace.of(new_run("ops", compares=True), Job(store=store, sides=Sides("main")))
    write_record(workspace.verdicts, Shard(Attempt(), {"head": HERE}, RESULTS))
    return workspace


def exit_code(*arguments):
    with pytest.raises(typer.Exit) as stop:
        publish(*arguments)
    return stop.value.exit_code


def stored():
    values = sorted(benchgate.load("store").value)
    if Path("store/results").exists():
        assert sorted(pd.read_parquet("store/results").get("value", [])) == values
    if values:
        assert read_run(open_store("store"), "latest").results == list(RESULTS)
    return values


def states_during(action, endpoint):
    """What is on the disk before each file operation, and how many requests had been sent."""
    states = {}

    def read():
        return tuple((p, p.is_file() and p.read_bytes()) for p in sorted(Path().rglob("*")))

    def note(_, event, function):
        if event == "c_call" and function.__name__ in FILE_OPERATIONS:
            with contextlib.suppress(FileNotFoundError):  # Another thread has just renamed it.
                # Read twice: while another thread writes, a listing may be of no single moment.
                if (files := read()) == read():
                    states[files, len(endpoint.requests)] = None

    threading.setprofile(note)
    sys.setprofile(note)
    try:
        action()
    finally:
        sys.setprofile(None)
        threading.setprofile(None)
    return list(states)


def restore(files):
    for path in list(Path().iterdir()):
        shutil.rmtree(path)
    for path, content in files:
        path.mkdir() if content is False else path.write_bytes(content)


@pytest.mark.slow
def test_a_kill_at_any_operation_shows_no_half_run_and_publish_finishes_it(
    scribe_endpoint, monkeypatch
):
    for name, value in scribe_endpoint.environ.items():
        monkeypatch.setenv(name, value)
    judged("warm-up")
    assert exit_code() == 0  # Imports are slow under a profiler.
    restore([])
    scribe_endpoint.requests.clear()
    judged()
    states = states_during(exit_code, scribe_endpoint)
    (request,) = scribe_endpoint.requests
    assert len(states) > 30

    sent_twice = 0
    for files, requests in states:
        restore(files)
        scribe_endpoint.requests[:] = [request] * requests
        assert stored() in ([], VALUES)
        assert (exit_code(), stored(), undelivered_runs()) == (0, VALUES, [])
        assert {tuple(e["value"] for e in b) for b in scribe_endpoint.batches()} == {tuple(VALUES)}
        sent_twice += len(scribe_endpoint.requests) - 1
    # Only between the endpoint's answer and the one atomic write that records it.
    assert sent_twice <= 3


def test_a_damaged_or_unfinished_run_holds_up_no_other(capsys):
    damaged, _ = judged(), judged()
    (damaged.folder / "run.json").write_text("")
    unfinished = Workspace.of(new_run("ops", compares=False), Job())
    unfinished.journal.touch()
    assert (exit_code(), stored()) == (2, VALUES)
    printed = capsys.readouterr()
    assert f"{damaged.folder / 'run.json'} is damaged" in printed.err
    assert f"benchgate run --resume {unfinished.info.id}" in printed.out
