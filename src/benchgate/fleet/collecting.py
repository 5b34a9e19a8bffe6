"""One attempt of every shard, with a failed row in place of each that was lost."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchgate.errors import InfrastructureError
from benchgate.fleet.dispatch import Delivery
from benchgate.fleet.orders import Order
from benchgate.records.case import Case
from benchgate.records.result import Result
from benchgate.records.run import Attempt, Run, Shard
from benchgate.store.consolidate import consolidate
from benchgate.store.location import Store
from benchgate.store.runs import read_attempt, upload


def collect(order: Order, deliveries: Sequence[Delivery], store: Store) -> Run:
    shards = []
    for target in order.targets:
        own = [delivery for delivery in deliveries if delivery.attempt.target == target]
        found = {
            delivery.attempt: read_attempt(store, order.info.id, delivery.attempt)
            for delivery in own
            if delivery.finished
        }
        conflict = _conflict(list(found.values()))
        for delivery in own:
            attempt = delivery.attempt
            if attempt in found and not conflict:
                shards.append(found[attempt])
                continue
            reason = conflict or "; then ".join(delivery.setbacks) + _missing(list(found.values()))
            lost = _lost(
                replace(attempt, number=attempt.number + delivery.finished), len(own), reason
            )
            with tempfile.TemporaryDirectory() as folder:
                consolidate(order.info, lost, Path(folder))
                upload(store, order.info, lost.attempt, Path(folder))
            shards.append(lost)
    return Run(order.info, tuple(shards))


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
    case = Case(
        "shard", attempt.target, f"shard {attempt.shard + 1} of {count} of {attempt.target}"
    )
    return Shard(attempt, {}, (Result(case, "failed", reason=reason),))
