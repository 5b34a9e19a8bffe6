from dataclasses import replace

import pytest

from benchgate.errors import InfrastructureError, InputError
from benchgate.execution.workspace.journal import Journal, read_record, write_record
from benchgate.records.case import Case
from benchgate.records.comparison import Comparison
from benchgate.records.metric import TIME, Metric
from benchgate.records.result import Measurement, Result, Sample
from benchgate.records.run import Attempt, Shard

HERE = {"the hardware": "f00d"}
PARAMS = {"shape": [2, 3], "text": "a\nb\u2028c\udcff", "p": float("inf")}
COUNT = 2**63 + 1
FIRST = Result(
    Case("function", "ops", "add", PARAMS, source="v1"),
    "ok",
    measurements=(
        Measurement(Metric("count", "1", exact=True), "m", COUNT, samples=(Sample(0, COUNT),)),
    ),
)
SECOND = Result(Case("function", "ops", "mul"), "failed", reason="no luck")


@pytest.fixture
def path(tmp_path):
    Journal(tmp_path / "journal", HERE).add(FIRST)
    return tmp_path / "journal"


def test_a_finished_case_comes_back_exactly(path):
    journal = Journal(path, HERE)
    assert journal.finished(FIRST.case) == FIRST
    assert journal.finished(SECOND.case) is None


def test_a_kill_in_the_middle_of_any_line_loses_only_that_line(path):
    whole = path.read_bytes()
    for length in [*range(0, len(whole), 97), len(whole) - 1, len(whole)]:
        path.write_bytes(whole[:length])
        Journal(path, HERE).add(SECOND)
        journal = Journal(path, HERE)
        assert journal.finished(SECOND.case) == SECOND
        assert journal.finished(FIRST.case) == (FIRST if length == len(whole) else None)


def test_a_run_cannot_go_on_in_other_conditions_until_they_are_put_back(path):
    with pytest.raises(InputError, match="the hardware was f00d and is now beef"):
        Journal(path, {"the hardware": "beef"})
    assert Journal(path, HERE).finished(FIRST.case) == FIRST


def test_a_run_that_finished_no_case_can_go_on_in_any_conditions(tmp_path):
    Journal(tmp_path / "journal", {"the hardware": "beef"})
    Journal(tmp_path / "journal", HERE).add(FIRST)
    assert Journal(tmp_path / "journal", HERE).finished(FIRST.case) == FIRST


def test_a_run_cannot_go_on_once_a_finished_benchmark_is_edited(path):
    with pytest.raises(InputError, match="add has been edited"):
        Journal(path, HERE).finished(replace(FIRST.case, source="v2"))


@pytest.mark.parametrize("damage", [b"\0\0", b"\xff\xfe{", b"[]", b'{"case": 1}'])
def test_a_damaged_line_costs_only_its_own_case(path, damage):
    path.write_bytes(path.read_bytes().split(b"\n")[0] + b"\n" + damage + b"\n")
    Journal(path, HERE).add(SECOND)
    journal = Journal(path, HERE)
    assert (journal.finished(FIRST.case), journal.finished(SECOND.case)) == (None, SECOND)


def test_a_journal_whose_conditions_are_damaged_is_named(path):
    path.write_bytes(b"\0\0" + path.read_bytes())
    with pytest.raises(InputError, match="journal is damaged"):
        Journal(path, HERE)


def test_a_full_disk_under_the_journal_is_named(path):
    journal = Journal(path, HERE)
    path.unlink()
    path.symlink_to("/dev/full")
    with pytest.raises(InfrastructureError, match=f"{path.parent}: No space left.*free some"):
        journal.add(SECOND)


def test_verdicts_come_back_exactly(tmp_path):
    unbounded = Comparison(FIRST.case, TIME, "inconclusive", "", 0.02, 1.0, 0.0, float("inf"))
    write_record(tmp_path / "verdicts", shard := Shard(Attempt(), {}, (FIRST,), (unbounded,)))
    assert read_record(tmp_path / "verdicts", Shard) == shard
