from dataclasses import replace

import pytest

from benchgate.errors import InputError
from benchgate.execution.journal import Journal
from benchgate.records.case import Case
from benchgate.records.environment import Environment, Host, Revision, Software
from benchgate.records.metric import Metric
from benchgate.records.result import Measurement, Result, Sample

HERE = Environment(
    Host("one", "Linux", "6.1", "x86_64"),
    Software("python", "3.12.1", "2.11.0"),
    "f00d",
    revision=Revision("abc", 1),
)
COUNT = 2**63 + 1
FIRST = Result(
    Case("function", "ops", "add", {"shape": [2, 3], "text": "a\nb\u2028c"}, source="v1"),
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
    journal = Journal(path, replace(HERE, host=replace(HERE.host, load=3.0)))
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


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"fingerprint": "beef"}, "hardware"),
        ({"software": replace(HERE.software, torch="2.12.0")}, "torch"),
        ({"revision": Revision("def", 2)}, "commit"),
        ({"revision": Revision("abc", 1, dirty=True)}, "with edits"),
    ],
)
def test_a_run_cannot_go_on_in_another_environment(path, change, named):
    with pytest.raises(InputError, match=named):
        Journal(path, replace(HERE, **change))


def test_a_run_cannot_go_on_once_a_finished_benchmark_is_edited(path):
    with pytest.raises(InputError, match="add has been edited"):
        Journal(path, HERE).finished(replace(FIRST.case, source="v2"))


def test_a_damaged_journal_is_named(path):
    path.write_bytes(path.read_bytes() + b"\0\0\n")
    with pytest.raises(InputError, match="journal is damaged"):
        Journal(path, HERE)
