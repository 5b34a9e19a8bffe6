import pytest
from fixtures.project import Project

from benchgate.history.records import Failure, Moved
from benchgate.records.comparison import Comparison
from benchgate.records.metric import INSTRUCTIONS
from benchgate.records.run import Attempt, Shard


def test_an_empty_store_has_an_empty_history(lab):
    history = lab.history()
    assert history.series == history.runs == history.regressions == ()


def test_a_verdict_with_no_measurement_is_no_point_and_no_failure(lab):
    failed = Comparison(lab.case, INSTRUCTIONS, "failed", "no count", 0.02)
    lab.keep(Shard(Attempt(), {"head": lab.environment(1)}, (lab.result(1.0),), (failed,)), "run")
    assert lab.values() == [[1.0]]
    assert [run.counts for run in lab.history().runs] == [{"ok": 1}]


def test_points_are_in_the_order_of_commits_and_not_of_runs(lab):
    for commit in (3, 1, 2):
        lab.run(commit, float(commit))
    assert lab.values() == [[1, 2, 3]]


def test_commits_of_one_second_keep_the_order_in_which_they_were_first_run(lab):
    for commit in (5, 3, 9, 5):
        lab.run(commit, float(commit), date=0)
    assert lab.values() == [[5, 3, 9]]


def test_git_overrules_dates_that_go_backwards_and_places_detached_runs(lab):
    project = Project(lab.folder)
    first, second, third = (project.commit(str(number)) for number in range(3))
    project.git("checkout", "--detach", first)
    aside = project.commit("aside")
    lab.run(third, 3.0, date=0)
    lab.run(first, 1.0, date=50)
    lab.run(second, 2.0, date=99, branch=None)
    lab.run(aside, 7.0, date=60, branch=None)
    found = {series.suite_branch.branch: series.values.tolist() for series in lab.history().series}
    assert found == {"main": [1, 2, 3], "HEAD": [7]}


def test_without_git_the_order_of_nights_overrules_dates(lab):
    lab.night(1, 1.0, date=50)
    lab.night(2, 2.0, date=0, paired=False)
    assert lab.values() == [[1, 2]]


def test_reruns_of_a_slow_night_are_one_point_and_no_step(lab):
    for commit in range(12):
        lab.run(commit, 1.0)
    for value in (2.0, 2.0, 2.1, 2.2, 2.3, 2.4, 9.0):
        lab.run(12, value)
    (series,) = lab.history().series
    assert (series.values[-1], series.runs[-1], len(series.values)) == (2.2, 7, 13)
    assert not series.changes


def test_a_rerun_with_another_torch_is_a_point_of_its_own(lab):
    lab.run(1, 5.0, torch="2.9")
    lab.run(1, 2.0, torch="2.10")
    assert lab.values() == [[5, 2]]


def test_comparisons_edits_and_failures_are_in_no_series(lab):
    lab.run(1, 1.0)
    lab.pair(1, 2, 5.0)
    lab.run(1, 6.0, dirty=True)
    lab.run(2, None)
    lab.run(3, 3.0)
    assert lab.values() == [[1, 3]]
    runs = lab.history().runs
    assert [run.counts for run in runs] == [{"ok": 1}, {"ok": 1}, {"failed": 1}, {"ok": 1}]
    assert runs[2].failures == (
        Failure("ops::softmax(n=8)", "local", "failed", "raised", lab.case.id),
    )


@pytest.mark.parametrize("field", ["machine", "method", "suite", "repository", "branch"])
def test_what_is_not_comparable_is_another_series(lab, field):
    lab.run(1, 1.0)
    lab.run(2, 9.0, **{field: "other"})
    lab.run(3, 3.0, host="renamed")
    assert lab.values() == [[1, 3], [9]]
    assert len({series.id for series in lab.history().series}) == 2


def test_a_machine_with_a_new_hostname_keeps_its_history(lab):
    for commit in range(3):
        lab.run(commit, 1.0, host=f"runner-{commit}")
    assert lab.values() == [[1, 1, 1]]


def test_one_value_a_night_and_then_twice_that_is_found(lab):
    for commit, value in enumerate([1.0, 1.02, 0.97, 1.01, 0.99, 1.0, 2.03, 1.98, 2.0, 2.01]):
        lab.run(commit, value)
    (change,) = lab.changes()
    assert (change.base, change.head, round(change.ratio, 1)) == (lab.hash(5), lab.hash(6), 2)


def test_outside_git_each_run_is_a_point(lab):
    for value in (1.0, 1.0, 1.0, 1.0, 2.0, 2.0, 2.0):
        lab.run(None, value)
    (change,) = lab.changes()
    assert (change.index, change.head, change.cause, change.bisect) == (4, None, "unconfirmed", "")


def test_a_change_has_its_size_its_range_across_a_gap_and_what_else_moved(lab):
    for commit in range(5):
        lab.run(commit, 1.0, host=f"runner-{commit}")
    lab.run(5, None)
    for commit in range(6, 10):
        lab.run(commit, 2.0, torch="2.2", source="v2")
    (change,) = lab.changes()
    assert (change.ratio, change.worse, change.cause) == (2, True, "unconfirmed")
    assert (change.base, change.head) == (lab.hash(4), lab.hash(6))
    assert change.moved == (Moved("torch", "2.1", "2.2"), Moved("benchmark source", "v1", "v2"))


def test_a_count_that_moves_by_a_hair_has_no_change(lab):
    for commit in range(10):
        lab.run(commit, 1_000_000 + 40 * (commit > 4))
    assert not lab.changes()
