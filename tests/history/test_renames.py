from dataclasses import replace

import pytest
from typer.testing import CliRunner

from benchgate.cli import app
from benchgate.history.reading import read_history
from benchgate.pipeline.nightly import previous_commit
from benchgate.records.case import Case
from benchgate.store.filters import Filter


def rename(lab, *arguments):
    return CliRunner().invoke(app, ["rename", *arguments, "--store", lab.store.url])


@pytest.fixture
def renamed(lab):
    for commit in range(8):
        lab.night(commit, 2.0 if commit > 3 else 1.0)
    lab.case = replace(lab.case, name="normalize", id="")
    lab.run(8, 2.0)
    return lab


def test_a_renamed_case_has_one_series_with_its_confirmed_step_and_its_regression(renamed):
    assert len(renamed.values()) == 2
    done = rename(renamed, "softmax", "normalize")
    assert done.stdout == "ops::softmax(n=8) goes on as ops::normalize(n=8)\n"
    history = read_history(renamed.store, Filter(containing={"name": ["normalize"]}))
    ((series,), (regression,)) = history.series, history.regressions
    assert (series.label, series.values.tolist()) == ("normalize(n=8)", [1] * 4 + [2] * 5)
    assert [change.cause for change in series.changes] == ["code"]
    assert regression.series_id == series.id


def test_a_second_rename_and_one_that_is_undone_keep_every_point(renamed):
    rename(renamed, "softmax", "normalize")
    renamed.case = Case("function", "kernels", "normalize", {"n": 8})
    renamed.run(9, 2.0)
    for old, new in (("ops", "kernels"), ("kernels::normalize", "ops::softmax")):
        assert rename(renamed, old, new).exit_code == 0
        (series,) = renamed.history().series
        assert (series.token.startswith(new), len(series.values)) == (True, 10)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sofmax", "normalize"], 'did you mean "softmax"'),
        (["softmax", "scale"], "run it once under its new name"),
        (["--branch", "mian", "trunk"], 'did you mean "main"'),
        (["softmax", " "], "the old name and then the new"),
    ],
)
def test_a_wrong_name_is_refused(renamed, arguments, message):
    assert message in str(rename(renamed, *arguments).exception)


def test_a_renamed_branch_keeps_its_series_its_base_and_its_open_regression(lab):
    lab.night(0)
    lab.night(1, 2.0)
    for names in (("main", "trnuk"), ("trnuk", "main"), ("main", "turnk"), ("main", "trunk")):
        assert rename(lab, "--branch", *names).exit_code == 0
    assert previous_commit(lab.store, "nightly", "trunk", "o/r") == lab.hash(1)
    review = lab.review(lab.run(2, 1.0, branch="trunk"), lab.pair(1, 2, 0.5, branch="trunk"))
    assert [found.closed for found in review.closed] == ["mended"]
    ((series,), (regression,)) = lab.history().series, lab.history().regressions
    assert (series.suite_branch.branch, series.values.tolist()) == ("trunk", [1, 2, 1])
    assert regression.series_id == series.id


def test_a_fleet_s_clone_of_a_local_folder_joins_the_named_repository_s_history(lab):
    lab.run(0, 1.0)
    lab.run(1, 1.0)
    lab.run(1, 1.0, repository=None)
    lab.run(2, 3.0, repository=None)
    assert lab.values() == [[1, 1, 3]]
