import pytest


def causes(lab, **step):
    """Four nights, a fifth as given, and three more like it that are paired as usual."""
    lasting = {key: step[key] for key in step.keys() & {"code", "machine", "source"}}
    for commit in range(8):
        lab.night(commit, **({} if commit < 4 else step if commit == 4 else lasting))
    return [change.cause for change in lab.changes()]


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ({"code": 1.5}, "code"),
        ({"code": 0.5}, "code"),
        ({"machine": 1.5}, "environment"),
        ({"machine": 1.5, "source": "v2"}, "benchmark"),
        ({"machine": 1.5, "verdict": "inconclusive", "width": 0.05}, "unconfirmed"),
        ({"machine": 1.5, "paired": False}, "environment"),
        ({"code": 1.5, "paired": False}, "code"),
        # Unchanged within 2% does not clear the code of a step of 1%.
        ({"code": 1.01}, "unconfirmed"),
    ],
)
@pytest.mark.slow
def test_paired_runs_give_a_step_its_cause(lab, step, cause):
    assert causes(lab, **step) == [cause]


def test_a_step_that_no_paired_run_covers_has_no_cause_but_a_command(lab):
    for commit in range(8):
        lab.night(commit, machine=1 + (commit > 3), paired=commit < 3)
    (change,) = lab.changes()
    assert change.cause == "unconfirmed"
    assert change.bisect.endswith(f"--base {lab.hash(3)[:12]} --head {lab.hash(4)[:12]}")


def test_a_pull_requests_run_confirms_nothing(lab):
    for commit in range(8):
        lab.night(commit, machine=1 + (commit > 3), paired=False)
    lab.pair(3, 4, 2.0)
    assert [change.cause for change in lab.changes()] == ["unconfirmed"]


def test_opposite_steps_inside_one_paired_run_do_not_clear_the_code(lab):
    for commit in range(15):
        lab.night(commit, 2.0 if 4 <= commit < 10 else 1.0, paired=not 4 <= commit < 10)
    assert [change.cause for change in lab.changes()] == ["unconfirmed"] * 2


def test_a_confirmed_regression_is_a_change_on_its_first_night(lab):
    lab.night(0)
    lab.night(1, 1.5)
    (change,) = lab.changes()
    assert (change.index, change.ratio, change.cause) == (1, 1.5, "code")


def test_a_step_that_noise_put_a_night_late_is_not_blamed_on_the_machine(lab):
    for commit in range(10):
        lab.night(commit, 1.5 if commit >= 4 else 1.0, machine=1 / 1.5 if commit == 4 else 1.0)
    (change,) = lab.changes()
    assert (change.index, change.cause, change.head) == (5, "code", lab.hash(4))


def test_a_slowdown_that_was_reverted_is_not_blamed_for_the_machines_step(lab):
    for commit in range(14):
        lab.night(commit, 1.5 if commit == 5 else 1.0, machine=1.4 if commit >= 7 else 1.0)
    assert [change.cause for change in lab.changes() if change.index == 7] == ["environment"]
