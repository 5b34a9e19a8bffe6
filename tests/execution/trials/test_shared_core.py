import pytest

from benchgate.execution.trials.shared_core import SharingCheck


@pytest.mark.parametrize(
    ("checks", "failed"),
    [
        ([(1.05, 1.05)] * 6, False),
        ([(1.0, 1.04)] * 6, True),
        ([(1.04, 1.0)] * 6, True),
        ([(1.4, 1.4)] * 6, True),
        ([(1.0, 1.3)] * 5 + [(1.0, 0.99)], False),
        ([(1.0, 1.3)] * 5, False),
    ],
    ids=["alike", "favours base", "favours head", "slows both", "noise", "too early"],
)
def test_sharing_fails_if_it_distorts_or_favours_a_side_in_every_check(checks, failed):
    check = SharingCheck()
    for base, head in checks:
        check.add({"base": [base], "head": [2 * head]}, alone={"base": [1.0], "head": [2.0]})
    assert check.failed == failed
