import fcntl
import os

import pytest

from benchgate.errors import InfrastructureError, InputError
from benchgate.execution.workspace.folder import (
    KEPT_RUNS,
    KEPT_SHARDS,
    Workspace,
    new_run,
    prune_runs,
    prune_shards,
    undelivered_runs,
)
from benchgate.records.job import Job
from benchgate.records.run import Attempt
from benchgate.records.suite import Selection


def begin(job):
    return Workspace.of(new_run("suite", compares=False), job)


@pytest.fixture
def runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return [begin(Job(selection=Selection((k,)), rounds=2)) for k in "\udcffbcde"]


def test_a_run_is_found_by_its_id_or_a_prefix(runs):
    assert Workspace.open(runs[0].info.id) == Workspace.open(runs[0].info.id[:-1]) == runs[0]


def test_latest_is_the_last_begun_even_within_a_second(runs):
    assert Workspace.open("latest") == runs[-1]
    runs[-1].forget()
    assert Workspace.open("latest") == runs[-2]


@pytest.mark.parametrize(("typed", "message"), [("2", "several runs"), ("../x", "is no run")])
def test_an_id_that_does_not_name_one_run_is_answered_with_those_there_are(runs, typed, message):
    with pytest.raises(InputError, match=f"{message}.*{runs[0].info.id}"):
        Workspace.open(typed)


def test_a_damaged_run_is_named(runs):
    (runs[0].folder / "run.json").write_text("{")
    with pytest.raises(InputError, match=f"{runs[0].info.id}.* is damaged"):
        Workspace.open(runs[0].info.id)


def test_a_finished_run_waits_until_it_is_both_stored_and_spooled(runs):
    runs[0].mark("consolidated")
    runs[1].mark("consolidated")
    runs[1].mark("published")
    assert len(undelivered_runs()) == 2
    runs[1].mark("spooled")
    assert undelivered_runs() == [runs[0].info.id]


def test_a_run_can_be_claimed_by_one_process_at_a_time(runs):
    with (runs[0].folder / "lock").open("w") as another_process:
        fcntl.flock(another_process, fcntl.LOCK_EX)
        with pytest.raises(InputError, match="still going"), runs[0].claimed():
            pass
    with runs[0].claimed():
        with runs[0].claimed():
            pass
        with (runs[0].folder / "lock").open() as other, pytest.raises(BlockingIOError):
            fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)


def test_old_runs_are_deleted_unless_they_are_in_use_or_hold_what_the_store_lacks(runs):
    more = [begin(Job()) for _ in range(KEPT_RUNS + 3)]
    everything = sorted([*runs, *more], key=lambda run: run.info.id)
    stored, empty, listed, resumable, judged, waiting, busy, young, *latest = everything
    for state in ("consolidated", "published", "spooled"):
        stored.mark(state)
    listed.forget()
    resumable.journal.touch()
    judged.verdicts.touch()
    waiting.mark("consolidated")
    with (busy.folder / "lock").open("w") as another_process:
        fcntl.flock(another_process, fcntl.LOCK_EX)
        for run in everything:
            os.utime(run.folder, None if run is young else (0, 0))
        prune_runs()
    assert [run for run in everything if not run.folder.exists()] == [stored, empty, listed]
    assert len(latest) == KEPT_RUNS


def test_a_working_folder_that_cannot_be_written_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".benchgate").touch()
    with pytest.raises(InfrastructureError, match=r"benchgate: .*a folder that you can write to"):
        begin(Job())


def test_a_log_stays_in_its_folder_whatever_its_name(runs):
    assert runs[0].log("../../x", "head").parent == runs[0].logs


def test_a_shard_is_never_taken_for_a_whole_run_and_old_ones_are_pruned(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    info = new_run("suite", compares=False)
    for shard in range(10, 12 + KEPT_SHARDS):
        Workspace.of(info, Job(attempt=Attempt("h100", shard))).mark("consolidated")
    assert undelivered_runs() == []
    prune_shards()
    assert len(list(tmp_path.glob(".benchgate/shards/*"))) == KEPT_SHARDS


def test_a_shard_that_is_being_measured_is_not_pruned(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    info = new_run("suite", compares=False)
    shards = [Workspace.of(info, Job(attempt=Attempt("h100", n))) for n in range(KEPT_SHARDS + 1)]
    with (shards[0].folder / "lock").open("w") as another_agent:
        fcntl.flock(another_agent, fcntl.LOCK_EX)
        prune_shards()
    assert shards[0].folder.exists()


def test_what_cannot_be_pruned_does_not_stop_a_new_run(runs):
    for _ in range(KEPT_RUNS):
        begin(Job())
    (stray := runs[0].folder.with_name(".DS_Store")).touch()
    os.utime(stray, (0, 0))
    prune_runs()
    assert stray.exists()
