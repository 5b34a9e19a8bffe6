import io

from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console

from benchgate.analysis.bisection import search
from benchgate.errors import InfrastructureError
from benchgate.records.case import Case
from benchgate.records.comparison import Comparison
from benchgate.records.metric import FLOPS, TIME
from benchgate.reports.history.bisection import print_bisection, print_probe


def bisect(costs, width=0.005, lies=(), metric=TIME, blind=1.02):
    """A cost of None does not build. ``lies`` gives false ratios, by base and head.

    A slowdown of up to ``blind`` is never proved.
    """

    def compare(base, head):
        if None in (costs[int(base)], costs[int(head)]):
            raise InfrastructureError("the build failed\nits log")
        ratio = dict(lies).get((int(base), int(head)), costs[int(head)] / costs[int(base)])
        verdict = "unchanged" if width < 0.02 and ratio < 1.03 else "inconclusive"
        if ratio / (1 + width) > blind:
            verdict = "regressed"
        ratio = ratio if metric.better == "lower" else 1 / ratio
        interval = (ratio / (1 + width), ratio * (1 + width))
        return Comparison(Case("function", "g", "f"), metric, verdict, "", 0.02, ratio, *interval)

    commits = [str(number) for number in range(len(costs))]
    return search(commits, compare(commits[0], commits[-1]), compare, lambda _: None)


def test_any_one_of_sixteen_is_named_in_six_runs():
    for culprit in range(1, 17):
        found = bisect([1] * culprit + [2] * (17 - culprit))
        assert (found.commit, found.step.ratio, found.notes) == (str(culprit), 2, ())
        assert len(found.probes) <= 6


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 16), st.sets(st.integers(1, 15)))
def test_broken_commits_never_lead_to_the_wrong_one(culprit, broken):
    found = bisect([None if n in broken else 1 + (n >= culprit) for n in range(17)])
    assert str(culprit) in found.candidates
    assert found.commit == (None if broken & {culprit, culprit - 1} else str(culprit))
    assert {int(commit) for commit in found.candidates[:-1]} <= broken


def test_a_range_with_no_slowdown_is_not_searched():
    found = bisect([1] * 17)
    assert (found.commit, len(found.probes)) == (None, 1)
    assert "not found slower" in found.reason


def test_a_noisy_machine_still_finds_a_large_slowdown_in_either_direction():
    for metric in (TIME, FLOPS):
        assert bisect([1] * 6 + [2] * 11, width=0.1, metric=metric).commit == "6"


def test_a_commit_that_is_too_close_to_call_is_not_called():
    found = bisect([1, 1, 1.2, 1.5, 1.5], width=0.2)
    assert (found.commit, found.candidates) == (None, ("2", "3"))


def test_a_false_alarm_on_the_way_blames_nobody():
    found = bisect([1] * 12 + [2] * 5, lies={(0, 8): 1.5})
    assert (found.commit, found.candidates) == (None, ())


def test_a_slow_drift_blames_nobody():
    assert bisect([1.008**number for number in range(17)]).commit is None


def test_the_first_of_two_slowdowns_is_named_and_the_rest_pointed_to():
    found = bisect([1] * 4 + [1.2] * 6 + [3] * 7)
    assert found.commit == "4"
    assert "--base 4" in found.notes[0]


def test_the_terminal_names_the_commit_or_says_why_it_cannot():
    console = Console(record=True, file=io.StringIO())
    for costs in ([1, 1, 2], [1, None, 2]):
        found = bisect(costs)
        for probe in found.probes:
            print_probe(console, probe)
        print_bisection(console, found)
    text = console.export_text()
    assert "First slow commit: 2\n  f time: – → –, 2.000× (1.990–2.010) against its parent" in text
    assert "1 against 0  skipped  the build failed\n" in text
    assert "Cannot tell for f time: it is one of 2 commits" in text


def test_a_part_that_noise_hid_earlier_is_looked_for_earlier():
    for later in (7, 1):
        found = bisect([1] * 4 + [1.5] * (13 - later) + [4] * later, blind=1.6)
        assert found.commit == str(17 - later)
        assert f"--head {16 - later}" in found.notes[0]
