"""One bad file among good ones is named, and changes no answer in silence."""

import io
import json
import random
import re

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from benchgate.errors import BenchgateError, InfrastructureError
from benchgate.pipeline.nightly import write_site
from benchgate.store.location import open_store
from benchgate.store.parquet import encode
from benchgate.store.query import load

BAD = "results/20260101-3.parquet"


def rewritten(change):
    return lambda data, _: encode(change(pq.read_table(io.BytesIO(data))))


DAMAGE = {
    "empty": lambda data, _: b"",
    "truncated": lambda data, _: data[: len(data) // 2],
    "overwritten in part": lambda data, _: data[:50] + bytes(2000) + data[2050:],
    "foreign": lambda data, _: encode(pa.table({"run_id": [1]})),
    "a column dropped": rewritten(lambda table: table.drop_columns("mode")),
    "a column retyped": rewritten(lambda t: t.set_column(5, "shard", t["shard"].cast(pa.string()))),
    "a copy of another": lambda _, other: other,
}


@pytest.fixture
def three(tmp_path, commit, plain):
    store = open_store(str(tmp_path / "store"))
    for number in (1, 2, 3):
        commit(store, *plain(number))
    return store


@pytest.mark.parametrize("damage", DAMAGE)
def test_every_reader_names_the_file_and_the_other_runs_stay_readable(three, command, damage):
    three.write(BAD, DAMAGE[damage](three.read(BAD), three.read("results/20260101-2.parquet")))
    with pytest.raises(InfrastructureError, match=re.escape(BAD)):
        load(three)
    assert len(load(three, run_id=["20260101-1", "20260101-2"])) == 8
    for arguments in (["export", "latest"], ["compare", "20260101-1", "latest"]):
        code, printed, said = command(*arguments, "--store", three.url)
        assert (code, printed, BAD in said) == (4, "", True)
    assert command("export", "20260101-2", "--store", three.url)[0] == 0

    code, printed, said = command("history", "--metric", "time", "--json", "--store", three.url)
    (series,), (unread,) = json.loads(printed)["series"], json.loads(printed)["unread"]
    assert series["run_ids"] == ["20260101-1", "20260101-2"]
    assert (code, BAD in unread, BAD in said) == (4, True, True)


def test_the_site_is_still_written_by_hand_and_at_night(three, command, tmp_path):
    three.write(BAD, b"")
    code, _, said = command("report", "-o", tmp_path / "site", "--store", three.url)
    assert (code, BAD in said) == (4, True)
    assert (tmp_path / "site/index.html").exists()
    warned = []
    write_site(three, tmp_path, warned.append)
    assert [BAD in warning for warning in warned] == [True]
    assert BAD.encode() in three.read("site/index.html")


def test_what_file_managers_leave_behind_is_passed_over(store, commit, plain, command):
    for number in (1, 2):
        commit(store, *plain(number))
    for folder in ("results", "index", "nightly", "runs", "runs/20260101-2/local/0-0"):
        for name in (".DS_Store", "._20260101-2.parquet", "Thumbs.db", "_SUCCESS", "old/x.parquet"):
            store.write(f"{folder}/{name}", b"\0\5\x16\7")
    assert len(load(store)) == 8
    for arguments in (["history", "--index"], ["export", "latest"]):
        assert command(*arguments, "--store", store.url)[::2] == (0, "")


def test_a_flipped_bit_is_refused_or_changes_nothing(three):
    whole, expected = three.read(BAD), load(three, run_id="20260101-3")
    generator = random.Random(0)
    for _ in range(300):
        data = bytearray(whole)
        data[generator.randrange(len(data))] ^= 1 << generator.randrange(8)
        three.write(BAD, bytes(data))
        try:
            frame = load(three, run_id="20260101-3")
        except BenchgateError:
            continue
        pd.testing.assert_frame_equal(frame, expected)
