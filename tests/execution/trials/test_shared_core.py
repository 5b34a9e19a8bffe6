import pytest

from benchgate.execution.trials.shared_core import SharingCheck


@pytest.mark.parametrize(
    ("rounds", "failed"),
    [
        ([(1.05, 1.05)] * 4, False),
        ([(1.0, 1.04)] * 4, True),
        ([(1.04, 1.0)] * 4, True),
        ([(1.4, 1.4)] * 4, True),
        ([(1.0, 1.3)] * 3 + [(1.0, 0.99)], False),
        ([(1.0, 1.3)] * 3, False),
    ],
    ids=["alike", "favours base", "favours head", "slows both", "noise", "too early"],
)
def test_sharing_fails_if_it_distorts_or_favours_a_side_in_every_round(rounds, failed):
    check = SharingCheck()
    for base, head in rounds:
        check.add({"base": [base], "head": [2 * head]}, alone={"base": [1.0], "head": [2.0]})
    assert check.failed == failed
