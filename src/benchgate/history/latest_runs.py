"""Completing the stored runs with their branch, and with what the latest ones were asked for."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from benchgate.history.records import Origin, StoredRun, SuiteBranch
from benchgate.history.standing import runs_by_branch, without_edits
from benchgate.store import DamagedFileError
from benchgate.store.location import Store
from benchgate.store.runs import read_request


def place_runs(
    runs: Sequence[StoredRun],
    branches: Mapping[Origin, SuiteBranch | None],
    backfilled: Collection[str],
) -> list[StoredRun]:
    """Give each run its branch. One that lost every shard joins its target's nearest run."""
    placed = [
        replace(run, assigned=branches[run.origins[0]], backfilled=run.id in backfilled)
        for run in runs
    ]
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

    return [run if run.origins[0].fingerprint else adopted(run) for run in placed]


def read_requests(
    store: Store, runs: Sequence[StoredRun], renamed: Mapping[str, str]
) -> tuple[list[StoredRun], dict[SuiteBranch, str]]:
    """Return the runs with the latest filtered ones marked, and the SUITE of each branch."""
    only = {}
    suites: dict[SuiteBranch, str] = {}
    for branch, own in runs_by_branch(runs).items():
        for run in reversed(without_edits(own)):
            ids = None
            with suppress(DamagedFileError):  # The index had its rows.
                suite, ids = read_request(store, run.id)
                suites[branch] = suites.get(branch) or suite
            if ids is None:
                break
            only[run.id] = frozenset(renamed.get(each, each) for each in ids)
    return [replace(run, only=only.get(run.id)) for run in runs], suites
