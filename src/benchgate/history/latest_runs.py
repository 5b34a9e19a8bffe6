"""Adding to the stored runs their branch and position, and to the latest ones their filter."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from benchgate.history.branches import Positions
from benchgate.history.records import Origin, StoredRun, SuiteBranch
from benchgate.history.standing import runs_by_branch, without_edits
from benchgate.history.state import NightlyState
from benchgate.store import DamagedFileError
from benchgate.store.location import Store
from benchgate.store.runs import read_request


def place_runs(
    runs: Sequence[StoredRun],
    branches: Mapping[Origin, SuiteBranch | None],
    positions: Mapping[SuiteBranch, Positions],
    states: Mapping[SuiteBranch, NightlyState],
) -> list[StoredRun]:
    """Return the runs, which must be oldest first, each with its branch and its position there.

    A run that lost every shard has no commit, so it takes the branch of the run nearest in time,
    preferring one of the same target.
    """
    placed = [replace(run, assigned=branches[run.origins[0]]) for run in runs]
    measured = [run for run in placed if run.origins[0].fingerprint]

    def adopted(lost: StoredRun) -> StoredRun:
        first = lost.origins[0]
        nearest = min(
            (run for run in measured if run.origins[0].suite == first.suite),
            key=lambda r: (
                r.origins[0].target != first.target,
                abs(r.started_at - lost.started_at),
            ),
            default=lost,
        )
        return replace(lost, assigned=nearest.suite_branch)

    newest: dict[SuiteBranch, int] = {}
    last_night = {branch: s.nights[-1].commit for branch, s in states.items() if s.nights}

    def positioned(run: StoredRun) -> StoredRun:
        first, branch = run.origins[0], run.suite_branch
        own = positions.get(branch, {}).get(first.commit or run.id)
        newest[branch] = max(newest.get(branch, 0), own or 0)
        # A backfill or a rerun keeps its old commit's position, so it is not taken for the latest
        # run. The last night goes last, even if the branch was reset to an older commit.
        is_night = branch in last_night and first.commit == last_night[branch]
        return replace(run, position=newest[branch] if own is None or is_night else own)

    return [positioned(run if run.origins[0].fingerprint else adopted(run)) for run in placed]


def read_requests(
    store: Store, runs: Sequence[StoredRun], renamed: Mapping[str, str]
) -> tuple[list[StoredRun], dict[SuiteBranch, str]]:
    """Return the runs with the latest filtered ones marked, and the SUITE of each branch."""
    only = {}
    suites: dict[SuiteBranch, str] = {}
    for branch, own in runs_by_branch(runs).items():
        whole: set[str] = set()  # The targets that a later run measured with no filter.
        for run in reversed(without_edits(own)):
            if (targets := {o.target for o in run.origins if o.fingerprint}) <= whole:
                continue
            ids = None
            with suppress(DamagedFileError):  # The index had its rows.
                suite, ids = read_request(store, run.id)
                suites[branch] = suites.get(branch) or suite
            if ids is None:
                whole |= targets
            else:
                only[run.id] = frozenset(renamed.get(each, each) for each in ids)
    return [replace(run, only=only.get(run.id)) for run in runs], suites
