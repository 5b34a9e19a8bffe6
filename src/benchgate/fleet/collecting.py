"""Reading what the agents uploaded, to make one run of it."""

import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from benchgate.errors import InputError
from benchgate.fleet.assignment import Assignment
from benchgate.fleet.orders import Order
from benchgate.records.case import Case
from benchgate.records.result import Result
from benchgate.records.run import Attempt, Run, Shard
from benchgate.store import DamagedFileError, MissingFileError, runs
from benchgate.store.consolidate import consolidate
from benchgate.store.location import Store


def collect(order: Order, assignments: Sequence[Assignment], store: Store) -> Run:
    """Return one attempt of every shard, and upload a failed row in place of each lost shard.

    It goes by the store, not by the flow runs: an agent may upload and then die before it says so.
    """
    uploaded = runs.uploaded_attempts(store, order.info.id, order.targets)
    shards = []
    for name, target in order.targets.items():
        own = [assignment for assignment in assignments if assignment.attempt.target == name]
        found = [_newest_whole(store, order, assignment, uploaded) for assignment in own]
        measured = [shard for shard in found if isinstance(shard, Shard) and shard.expanded]
        conflict = _conflict(measured)
        for assignment, shard in zip(own, found, strict=True):
            if conflict or isinstance(shard, str):
                taken = [assignment.attempt, *_of_same_shard(assignment.attempt, uploaded)]
                attempt = replace(assignment.attempt, number=1 + max(a.number for a in taken))
                reason = conflict or f"{shard}{_missing(measured)}"
                case = Case("shard", name, _name(attempt, target.shards))
                shard = Shard(attempt, {}, (Result(case, "failed", reason=reason),))
                with tempfile.TemporaryDirectory() as folder:
                    consolidate(order.info, shard, Path(folder))
                    runs.upload(store, order.info, attempt, Path(folder))
            shards.append(shard)
    return Run(order.info, tuple(shards))


def collect_uploaded(order: Order, store: Store) -> Run:
    """Collect a run whose control worker is gone. Every shard must have uploaded an attempt."""
    run_id = order.info.id
    uploaded = runs.uploaded_attempts(store, run_id, order.targets)
    wanted = [
        Attempt(name, index)
        for name, target in order.targets.items()
        for index in range(target.shards)
    ]
    for attempt in wanted:
        # Refuse rather than write a failed row, which a working agent could still overwrite.
        if not _of_same_shard(attempt, uploaded):
            raise InputError(
                f"{_name(attempt, order.targets[attempt.target].shards)} has uploaded nothing, so "
                f"the run {run_id} is still going or was stopped; wait for it, or start it again"
            )
    return collect(order, [Assignment(attempt) for attempt in wanted], store)


def merged_location(run_id: str, store: Store) -> str | None:
    """Return the location of the run's results file, or None if it is missing or damaged."""
    with suppress(MissingFileError, DamagedFileError):
        runs.read_results(store, run_id)
        return f"{store.url}/{runs.results_key(run_id)}"
    return None


def _of_same_shard(attempt: Attempt, others: Sequence[Attempt]) -> list[Attempt]:
    """Return those of ``others`` that are attempts at the same shard, newest first."""
    same = [a for a in others if (a.target, a.shard) == (attempt.target, attempt.shard)]
    return sorted(same, key=lambda a: -a.number)


def _newest_whole(
    store: Store, order: Order, assignment: Assignment, uploaded: Sequence[Attempt]
) -> Shard | str:
    """Return the shard's newest undamaged attempt that measured something.

    If there is none, return the failed row that an earlier ``collect`` uploaded, or else the reason
    why the shard is lost.
    """
    reasons, lost = list(assignment.failures), None
    for attempt in _of_same_shard(assignment.attempt, uploaded):
        try:
            shard = runs.read_attempt(store, order.info.id, attempt)
        except DamagedFileError:
            reasons.append(f"its attempt {attempt.number} is damaged in the store")
            continue
        if shard.expanded:
            return shard
        lost = lost or shard
    if assignment.finished and assignment.attempt not in uploaded:
        reasons.append(f"what {assignment.agent} uploaded is not in the store")
    return lost or "; then ".join(reasons)


def _conflict(shards: Sequence[Shard]) -> str:
    """Return why a target's shards cannot be merged, or "" if they can.

    Shards that found different cases would have measured some twice, and others never.
    """
    if len({shard.expanded for shard in shards}) > 1:
        counts = ", ".join(str(shard.expanded and shard.expanded.count) for shard in shards)
        return (
            f"the target's shards found different cases ({counts}); make the suite expand alike "
            "on every agent, with no random or clock-dependent parameters"
        )
    if len({shard.environments["head"].fingerprint for shard in shards}) > 1:
        return "the target's shards ran on different hardware; restart the agents that changed"
    return ""


def _missing(shards: Sequence[Shard]) -> str:
    """Return a clause that counts the target's cases which these shards lack."""
    if not shards or not (expanded := shards[0].expanded):
        return ""
    present = {result.case.id for shard in shards for result in shard.results}
    return (
        f"; {expanded.count - len(present)} of the target's {expanded.count} cases have no result"
    )


def _name(attempt: Attempt, count: int) -> str:
    return f"shard {attempt.shard + 1} of {count} of {attempt.target}"
