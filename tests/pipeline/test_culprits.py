"""A night's bisecting, on a real repository and with made-up paired runs."""

from dataclasses import replace
from datetime import datetime

import pytest

from benchgate.errors import InfrastructureError
from benchgate.history.records import Regression, SuiteBranch
from benchgate.pipeline.culprits import CulpritSearch
from benchgate.records.case import Case
from benchgate.records.comparison import Comparison
from benchgate.records.metric import TIME
from benchgate.records.run import Attempt, Shard


@pytest.fixture(scope="module")
def commits(shared_project):
    return [shared_project.commit(f"change {number}") for number in range(17)]


@pytest.fixture
def bisect(shared_project, commits):
    def bisect(culprits, most_runs=99, broken=(), ends=(0, 16), accepted=99):
        """Each case takes twice as long from the commit that ``culprits`` gives for it."""
        runs, span = [], tuple(commits[end] for end in ends)

        def compare(target, base, head, ids):
            runs.append(ids)
            first, last = commits.index(base), commits.index(head)
            if {first, last} & {*broken}:
                raise InfrastructureError("the build failed")
            found = [
                Comparison(Case("", "", key, id=key), TIME, verdict, "", 0.02, *[ratio] * 3)
                for key in ids
                for verdict, ratio in [
                    ("regressed", 2) if first < culprits[key] <= last else ("unchanged", 1)
                ]
            ]
            if first < accepted <= last and found[0].verdict == "unchanged":
                found = [replace(found[0], verdict="regressed", ratio=2, accepted="worth it")]
            return Shard(Attempt(target), {}, (), tuple(found))

        known = SuiteBranch("s", None, "main"), "", "gpu"
        sizes = 1, 2, 2, 1.9, 2.1, "", datetime.min, "", "the whole range"
        regressions = [
            Regression(k, *known, k, k, k, TIME, *span, *sizes, suspects=span) for k in culprits
        ]
        search = CulpritSearch(
            shared_project.folder, "s.py", compare, lambda: len(runs) < most_runs
        )
        return {found.id: found for found in search.run(regressions)}, runs

    return bisect


def test_each_commit_is_searched_for_once_however_many_cases_it_slowed(bisect, commits):
    culprits = dict.fromkeys("abcdef", 11) | {"g": 3}
    found, runs = bisect(culprits)
    assert {key: commits.index(each.culprit.commit) for key, each in found.items()} == culprits
    assert (found["a"].culprit.author, found["a"].culprit.subject) == ("test", "change 11")
    assert len(runs) == 5 + 1 + 5


def test_an_accepted_commit_is_not_named_for_a_later_slowdown(bisect, commits):
    found, _ = bisect({"a": 11}, accepted=4)
    assert found["a"].culprit.commit == commits[11]


def test_a_night_of_one_commit_needs_no_run_and_no_budget(bisect, commits):
    found, runs = bisect({"a": 5, "b": 5}, most_runs=0, ends=(4, 5))
    assert ({each.culprit.commit for each in found.values()}, runs) == ({commits[5]}, [])


def test_when_the_budget_ends_the_command_goes_on_from_there(bisect, commits):
    found, runs = bisect({"a": 11, "b": 11}, most_runs=2)
    assert (len(runs), found["a"].culprit, found["b"].culprit) == (2, None, None)
    assert found["a"].bisect.endswith(f"--base {commits[8][:12]} --head {commits[12][:12]}")
    assert "the budget ran out" in found["a"].bisect_note


def test_no_commit_is_named_if_the_one_before_it_does_not_build(bisect, commits):
    found, _ = bisect({"a": 11}, broken=[10])
    assert (found["a"].culprit, found["a"].suspects) == (None, (commits[9], commits[11]))
    assert "the build failed" in found["a"].bisect_note
