import os
import tempfile
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from benchgate.errors import InfrastructureError
from benchgate.store.documents import stamp, try_store
from benchgate.store.location import open_store
from benchgate.store.runs import run_ids

STAMP = "benchgate-store.json"
NOBODY = 65534


@pytest.fixture
def stamped_by_root():
    """A stamped store that other users can reach, as pytest's own folders are private."""
    if os.geteuid() != 0:
        pytest.skip("only root can act as two users")
    with tempfile.TemporaryDirectory() as folder:
        stamp(store := open_store(folder))
        Path(folder, STAMP).chmod(0o644)
        stamp(store)  # Reading imports modules that another user may be unable to reach.
        yield store


@contextmanager
def as_another_user():
    os.seteuid(NOBODY)
    try:
        yield
    finally:
        os.seteuid(0)


def test_no_key_is_written_twice_by_two_runs(store, commit, info, shard, monkeypatch):
    write, written = store.write, Counter()

    def counted(key, data):
        written[key] += 1
        write(key, data)

    monkeypatch.setattr(store, "write", counted)
    for run_id in ("first", "second"):
        try_store(store, run_id)
        commit(store, replace(info, id=run_id), shard)
    assert (written[STAMP], max(written.values())) == (1, 1)
    assert run_ids(store) == ["first", "second"]


def test_a_second_user_may_use_a_sticky_folder(stamped_by_root):
    folder = Path(stamped_by_root.url)
    folder.chmod(0o1777)
    with as_another_user():
        try_store(stamped_by_root, "run")
    assert [path.name for path in folder.iterdir()] == [STAMP]


def test_a_stamped_folder_that_cannot_be_written_is_noticed(stamped_by_root):
    Path(stamped_by_root.url).chmod(0o755)
    with as_another_user(), pytest.raises(InfrastructureError, match="Permission denied"):
        try_store(stamped_by_root, "run")


def test_run_warns_before_measuring_of_a_stamped_bucket_that_refuses_writes(
    minio, command, tmp_path, monkeypatch
):
    def refuse(*_):
        raise InfrastructureError("AccessDenied")

    stamp(open_store(minio.url))
    monkeypatch.setattr("benchgate.store.s3.S3Store.write", refuse)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cases.py").write_text("raise SystemExit('nothing is measured')")
    _, _, said = command("run", "cases.py", "--store", minio.url)
    assert "AccessDenied\nMeasuring anyway" in said


def test_losing_the_race_to_write_the_stamp_is_no_failure(tmp_path, monkeypatch):
    def overtaken(*_):
        stamp(open_store(str(tmp_path)))
        raise InfrastructureError("429")

    store = open_store(str(tmp_path))
    monkeypatch.setattr(store, "write", overtaken)
    stamp(store)
    assert (tmp_path / STAMP).exists()
