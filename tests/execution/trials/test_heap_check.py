from types import SimpleNamespace

import pytest

from benchgate.execution.trials import differences


@pytest.mark.parametrize(
    ("counts", "differ"),
    [
        ([[14046, 15225], [18835, 20598], [24367, 24198]], False),
        ([[14046, 16225], [18835, 22598], [24367, 26198], [24372, 26370]], True),
        ([[10, 4000], [10, 4000]], True),
        ([[None, None]], False),
    ],
)
def test_pages_are_counted_until_the_sides_agree_or_the_counts_settle(counts, differ, monkeypatch):
    answers = iter(counts)
    monkeypatch.setattr(differences, "ask_all", lambda *_: next(answers))
    children = [SimpleNamespace(side=side, renew=lambda: None) for side in ("base", "head")]
    check = differences.HeapCheck(0.02)
    check.count(children, [0.07, 0.07])
    assert (check.hides_a_change, next(answers, None)) == (differ, None)


@pytest.mark.parametrize(("counts", "differ"), [([6943, 7238], False), ([6943, 8200], True)])
def test_threads_need_a_larger_difference(counts, differ, monkeypatch):
    monkeypatch.setattr(differences, "ask_all", lambda *_: counts)
    children = [SimpleNamespace(side=side, renew=lambda: None) for side in ("base", "head")]
    check = differences.HeapCheck(0.02)
    check.count(children, [0.01, 0.01])
    assert check.hides_a_change
    check.allow_for_threads()
    assert check.hides_a_change == differ
