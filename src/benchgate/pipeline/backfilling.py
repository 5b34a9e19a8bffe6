"""What a backfill will measure: its commits, its branch and its conditions."""

import re
from dataclasses import astuple, dataclass, replace
from pathlib import Path

from benchgate.environment.capture import capture_environment
from benchgate.environment.git import Git
from benchgate.environment.revision import read_revision
from benchgate.execution.checkouts.checkout import commit_path
from benchgate.execution.checkouts.copies import Benchmarks
from benchgate.execution.checkouts.sides import find_interpreter, require_repository
from benchgate.history.records import DETACHED, SuiteBranch
from benchgate.records.case import digest
from benchgate.records.environment import Software
from benchgate.records.job import Checkout, Job, Sides
from benchgate.suite.loading import load_suite


@dataclass(frozen=True)
class Backfill:
    job: Job
    root: Path
    suite_branch: SuiteBranch
    commits: list[str]
    """Those to measure, oldest first."""
    in_range: int
    """How many commits there are from base to head, measured or not."""
    conditions: str
    """A digest of all that would make a finished commit worth measuring again."""

    def run_job(self, commit: str) -> Job:
        branch = self.suite_branch.branch
        checkout = Checkout(str(self.root), commit, None if branch == DETACHED else branch)
        return replace(self.job, checkout=checkout)

    def paired_job(self, base: str, head: str, ids: tuple[str, ...]) -> Job:
        selection = replace(self.job.selection, ids=ids or self.job.selection.ids)
        return replace(self.job, sides=Sides(base, head), selection=selection)


def plan_backfill(job: Job, base: str, head: str, every: int) -> Backfill:
    """Return a plan that measures base, every ``every``-th commit after it, and head."""
    suite = load_suite(job.suite)
    root = require_repository(suite.path, "backfill")
    commits = commit_path(root, base, head)
    revision = read_revision(root)
    assert revision is not None
    branch = _branch(Git(root), head, commits[-1], revision.branch)
    benchmarks = Benchmarks.of(root, suite.path).digest
    python = find_interpreter(job.python)
    hardware = capture_environment(Software(python, ""), None).fingerprint
    return Backfill(
        replace(job, current_benchmarks=True),
        root,
        SuiteBranch(suite.name, revision.repository, branch or DETACHED),
        [*commits[:-1:every], commits[-1]],
        len(commits),
        digest(benchmarks, str(suite.path), astuple(job.selection), python, hardware),
    )


def _branch(git: Git, ref: str, commit: str, current: str | None) -> str | None:
    """Return the branch that ``ref`` names, or else the current one if it has the commit."""
    refs = git("for-each-ref", "--format=%(refname)").split()
    # `main~2` is a commit of main.
    name = re.split("[~^]", ref)[0].removeprefix("origin/")
    if name != "HEAD" and {f"refs/heads/{name}", f"refs/remotes/origin/{name}"}.intersection(refs):
        return name
    return current if git.is_ancestor(commit, "HEAD") else None
