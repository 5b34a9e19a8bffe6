"""Which entries a comparison honours, on a real repository and with made-up verdicts."""

from dataclasses import replace

import pytest
from fixtures.deployed import MACHINE
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.analysis.acceptance import covers, proposals
from benchgate.environment.revision import read_revision
from benchgate.execution.checkouts.copies import Copy
from benchgate.execution.checkouts.sides import SideSetup
from benchgate.execution.workspace.folder import new_run
from benchgate.harness.side_code import Code
from benchgate.pipeline.acceptances import find_acceptances
from benchgate.records.acceptance import ACCEPTED_FILE, Acceptance
from benchgate.records.case import Case
from benchgate.records.comparison import Comparison
from benchgate.records.metric import FLOPS, GRAPH_BREAKS, TIME
from benchgate.records.run import Attempt, Run, Shard
from benchgate.suite.accepted_file import entries_text

CASE = Case("function", "ops", "add")


def slower(ratio, width=0.01, metric=TIME):
    sizes = ratio, ratio / (1 + width), ratio * (1 + width)
    return Comparison(CASE, metric, "regressed", "slower", 0.02, *sizes)


def entry_for(comparison):
    shard = Shard(Attempt(), {"base": MACHINE, "head": MACHINE}, (), (comparison,))
    ((_, entry),) = proposals(Run(new_run("suite", True), (shard,)), "why")
    return entry


class Repository:
    def __init__(self, project):
        self.project, self.entries = project, []
        self.first = project.commit()

    def accept(self, limit, **fields):
        fields = {"run": str(len(self.entries)), "reason": f"up to {limit}"} | fields
        self.entries.append(Acceptance(case=CASE.token, limit=limit, **fields))
        return self.save()

    def save(self):
        self.project.write(ACCEPTED_FILE, entries_text(self.entries))
        return self.project.commit()

    def judge(self, base, ratio, target="local"):
        root, sides = self.project.folder, {}
        for side, commit in (("base", base), ("head", self.project.git("rev-parse", "HEAD"))):
            code = Code(str(Copy.of(root, commit).folder), [])
            sides[side] = SideSetup("", code, read_revision(root, commit), None, repository=root)
        shard = Shard(Attempt(target), {}, (), (slower(ratio),))
        self.shard = find_acceptances(sides, [CASE], target).applied_to(shard)
        return self.shard.comparisons[0].accepted


@pytest.fixture
def repository(project, tmp_path, monkeypatch):
    monkeypatch.setenv("BENCHGATE_HOME", str(tmp_path))
    return Repository(project)


def test_editing_a_merged_entry_does_not_revive_it(repository):
    merged = repository.accept(1.5)
    repository.entries[0] = replace(repository.entries[0], limit=9.0, reason="A better wording")
    repository.save()
    assert not repository.judge(merged, 1.4)


def test_renaming_its_case_does_not_revive_it_but_a_second_entry_counts(repository):
    repository.entries.append(Acceptance(case="ops::old()", limit=1.5, reason="first"))
    merged = repository.save()
    repository.entries[0] = replace(repository.entries[0], case=CASE.token)
    renamed = repository.save()
    assert not repository.judge(merged, 1.4)
    assert "edits a merged entry" in repository.shard.warnings[0]
    repository.accept(1.5, run="")
    assert repository.judge(renamed, 1.4)


def test_an_entry_for_no_case_is_warned_of(repository):
    repository.entries.append(Acceptance(case="ops::ad()", limit=1.5, reason="why"))
    repository.save()
    assert not repository.judge(repository.first, 1.4)
    assert "ops::ad(), which is no case" in repository.shard.warnings[0]


def test_changes_that_were_merged_in_turn_multiply(repository):
    repository.accept(1.5, base=repository.accept(1.2, base=repository.first))
    assert repository.judge(repository.first, 1.75) == "up to 1.2; up to 1.5"
    assert not repository.judge(repository.first, 1.85)


def test_a_change_that_was_accepted_twice_gets_its_last_limit_alone(repository):
    repository.accept(1.2, base=repository.first)
    repository.accept(1.5, base=repository.first)
    assert repository.judge(repository.first, 1.45)
    assert not repository.judge(repository.first, 1.55)
    assert "past the 1.500× that was accepted" in repository.shard.comparisons[0].reason


def test_accepting_a_merged_slowdown_does_not_excuse_the_next_one(repository):
    slow = repository.project.commit("slow")
    repository.accept(2.2, base=repository.first, head=slow)
    assert not repository.judge(slow, 2.0)
    assert repository.shard.unused_acceptances == tuple(repository.entries)


def test_an_entry_for_one_target_holds_there_and_locally(repository):
    repository.accept(1.5, target="h100")
    found = {t: bool(repository.judge(repository.first, 1.4, t)) for t in ("h100", "cpu", "local")}
    assert found == {"h100": True, "cpu": False, "local": True}


def test_if_base_s_file_is_bad_nothing_is_accepted(repository):
    repository.project.write(ACCEPTED_FILE, "<<<<<<< ours")
    broken = repository.project.commit()
    repository.accept(1.5)
    assert not repository.judge(broken, 1.4)
    assert "base's file is bad" in repository.shard.warnings[0]


@settings(derandomize=True, deadline=None)
@given(ratio=st.floats(1.03, 100), width=st.floats(0, 1), rate=st.booleans())
def test_an_entry_covers_its_own_size_and_never_a_quarter_more(ratio, width, rate):
    metric, power = (FLOPS, -1) if rate else (TIME, 1)
    entry = entry_for(slower(ratio**power, width, metric))
    assert covers(entry, (ratio * 1.019) ** power, None, metric.better)
    assert not covers(entry, (ratio * 1.25) ** power, None, metric.better)


def test_a_count_that_was_zero_is_accepted_up_to_its_value():
    entry = entry_for(Comparison(CASE, GRAPH_BREAKS, "regressed", "", 0.005, base=0, head=2))
    assert [covers(entry, None, count, "lower") for count in (2, 3)] == [True, False]
