"""How each suite stands on each branch: its latest run, and the cases that are failing now."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise

from benchgate.history.records import Failure, History, StoredRun, SuiteBranch
from benchgate.records.run import LOCAL_TARGET

RECENT = timedelta(days=14)
_LEAST_PATIENCE = timedelta(days=2)


@dataclass(frozen=True)
class Failing:
    """A case whose latest result on a target is a failure."""

    failure: Failure
    run: StoredRun
    is_new: bool
    """Whether the case's result before this one was no failure."""


@dataclass(frozen=True)
class Standing:
    run: StoredRun
    """The branch's latest run."""
    failing: tuple[Failing, ...]
    due: datetime | None
    """For a branch with nightly runs, when the next one is overdue."""


def runs_by_branch(runs: Iterable[StoredRun]) -> dict[SuiteBranch, list[StoredRun]]:
    """Return each branch's runs, in the order of their commits."""
    found = defaultdict(list)
    for run in sorted(runs, key=lambda run: (run.position, run.started_at)):
        found[run.suite_branch].append(run)
    return found


def without_edits(runs: Sequence[StoredRun]) -> Sequence[StoredRun]:
    """Leave out runs of uncommitted edits, which would hide what the branch itself does."""
    return [run for run in runs if not run.origins[0].dirty] or runs


def standings(history: History) -> Iterator[Standing]:
    for branch, runs in runs_by_branch(history.runs).items():
        failing: dict[tuple[str, str], Failing] = {}
        for run in (kept := without_edits(runs)):
            new = {(f.token, f.target): f for f in run.failures}
            failing = {key: own for key, own in failing.items() if not _replaces(run, own)} | {
                key: Failing(failure, run, key not in failing) for key, failure in new.items()
            }
        due = _due(kept) if branch in history.nightly else None
        yield Standing(kept[-1], tuple(failing.values()), due)


def _replaces(run: StoredRun, failing: Failing) -> bool:
    """Return whether a later run has a newer result for the case, or shows that it is gone."""
    failure, earlier = failing.failure, failing.run
    if run.only is not None and failure.case_id not in run.only:
        return False
    if not (measured := [origin for origin in run.origins if origin.fingerprint]):
        return False
    hardware = {o.fingerprint for o in earlier.origins if o.target == failure.target}
    in_its_place = any(o.target == failure.target or o.fingerprint in hardware for o in measured)
    # A target that has not run for longer than RECENT is taken to be gone.
    return in_its_place or run.started_at - earlier.started_at > RECENT


def _due(runs: Sequence[StoredRun]) -> datetime:
    """Return when the next night is overdue: after twice the usual gap, or two days if more."""
    deployed = [run for run in runs if run.origins[0].target != LOCAL_TARGET] or runs
    starts = [run.started_at for run in deployed[-10:]]
    gaps = [(later - earlier).total_seconds() for earlier, later in pairwise(starts)]
    return starts[-1] + max(_LEAST_PATIENCE, timedelta(seconds=2 * statistics.median(gaps or [0])))
