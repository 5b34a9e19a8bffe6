"""One attempt of every shard, with a failed row in place of each that was lost."""

import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from benchgate.errors import InfrastructureError, InputError
from benchgate.fleet.assignment import Assignment
from benchgate.fleet.orders import Order, has_order, read_order
from benchgate.records.case import Case
from benchgate.records.result import Result
from benchgate.records.run import Attempt, Run, Shard
from benchgate.store import DamagedFileError, MissingFileError, runs
from benchgate.store.consolidate import consolidate
from benchgate.store.index import keep_indexed
from benchgate.store.location import Store, open_store


def collect(order: Order, assignments: Sequence[Assignment], store: Store) -> Run:
    """The store says what was measured: a shard may have uploaded, and then failed to say so."""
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
                shard = _lost(attempt, target.shards, reason)
                with tempfile.TemporaryDirectory() as folder:
                    consolidate(order.info, shard, Path(folder))
                    runs.upload(store, order.info, attempt, Path(folder))
            shards.append(shard)
    return Run(order.info, tuple(shards))


def merge_deployed(run_id: str, store_url: str | None) -> str | None:
    """Finish, from the store alone, a run that its control side could not; None if it has none."""
    store = open_store(store_url)
    if not has_order(run_id, store):
        return None
    with suppress(MissingFileError, DamagedFileError):
        runs.read_results(store, run_id)
        return f"{store.url}/{runs.results_key(run_id)}"
    order = read_order(run_id, store)
    uploaded = runs.uploaded_attempts(store, run_id, order.targets)
    wanted = [
        Attempt(name, index)
        for name, target in order.targets.items()
        for index in range(target.shards)
    ]
    for attempt in wanted:
        # A failed row in its place could be written over by an agent that is still at work.
        if not _of_same_shard(attempt, uploaded):
            raise InputError(
                f"{_name(attempt, order.targets[attempt.target].shards)} has uploaded nothing, so "
                f"the run {run_id} is still going or was stopped; wait for it, or start it again"
            )
    run = collect(order, [Assignment(attempt) for attempt in wanted], store)
    location = runs.merge(store, order.info, [shard.attempt for shard in run.shards])
    keep_indexed(store)
    return location


def nothing_measured(order: Order, reason: str) -> Run:
    return Run(order.info, tuple(_lost(Attempt(name), 1, reason) for name in order.targets))


def require_whole(run: Run) -> None:
    lost = [
        f"{result.case.name} is missing: {result.reason}"
        for shard in run.shards
        if shard.expanded is None
        for result in shard.results
    ]
    if lost:
        raise InfrastructureError(" ".join(f"{text.rstrip('.')}." for text in lost))


def _of_same_shard(attempt: Attempt, others: Sequence[Attempt]) -> list[Attempt]:
    same = [a for a in others if (a.target, a.shard) == (attempt.target, attempt.shard)]
    return sorted(same, key=lambda a: -a.number)


def _newest_whole(
    store: Store, order: Order, assignment: Assignment, uploaded: Sequence[Attempt]
) -> Shard | str:
    """Failing that, the failed row that an earlier collecting left, or else the reason for one."""
    reasons, lost = list(assignment.setbacks), None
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
    """Shards that disagree would measure some cases twice, and others never."""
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
    if not shards or not (expanded := shards[0].expanded):
        return ""
    present = {result.case.id for shard in shards for result in shard.results}
    return (
        f"; {expanded.count - len(present)} of the target's {expanded.count} cases have no result"
    )


def _lost(attempt: Attempt, count: int, reason: str) -> Shard:
    case = Case("shard", attempt.target, _name(attempt, count))
    return Shard(attempt, {}, (Result(case, "failed", reason=reason),))


def _name(attempt: Attempt, count: int) -> str:
    return f"shard {attempt.shard + 1} of {count} of {attempt.target}"
