"""A night: measure the branch, compare it with the night before, bisect, and announce."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from prefect import get_run_logger

from benchgate.errors import BenchgateError, InfrastructureError
from benchgate.execution.workspace.folder import new_run
from benchgate.fleet.clone import Clone
from benchgate.fleet.orders import Order, Request
from benchgate.fleet.settings import Settings
from benchgate.flows.on_agents import bench_on_agents
from benchgate.history.records import Regression
from benchgate.history.review import revision_of
from benchgate.pipeline.culprits import CulpritSearch
from benchgate.pipeline.nightly import previous_commit
from benchgate.pipeline.outcome import RunOutcome
from benchgate.records.run import Run, Shard
from benchgate.reports.history.review import review_message
from benchgate.store.location import open_store
from benchgate.tasks.fleet import collect, dispatch, resolve
from benchgate.tasks.nightly import announce, publish_history


def bench_night(settings: Settings) -> RunOutcome:
    order = resolve(Request(), settings)
    outcome = bench_on_agents(order, settings)
    if outcome.results is None:
        return outcome
    store, clone = open_store(settings.store), Clone(settings.repository).folder
    head = revision_of(outcome.run, "head")
    repository = head.repository if head else None
    base = previous_commit(store, order.info.suite, order.branch, repository, clone)
    paired = _compare(order, base, settings) if base and base != order.head else None
    with outcome.noting_errors():
        bisect = partial(_bisect, order, paired or outcome.run, settings)
        review = announce(settings.store, order.info.suite_argument, outcome.run, paired, bisect)
        outcome.lead = review_message(review)
    with outcome.noting_errors():
        publish_history(settings.store, clone)
    return outcome


def _paired_order(night: Order, base: str) -> Order:
    new = new_run(night.info.suite, compares=True)
    info = replace(night.info, id=new.id, started_at=new.started_at, mode=new.mode)
    return replace(night, info=info, base=base)


def _compare(night: Order, base: str, settings: Settings) -> Run | None:
    """Return a paired run of tonight's commit against ``base``, or None if it fails.

    After a failure the review keeps ``base``, so that tomorrow's night is compared with it.
    """
    try:
        order = _paired_order(night, base)
        outcome = bench_on_agents(order, settings, artifact="benchgate-comparison")
    except BenchgateError as error:
        get_run_logger().warning("The night was not compared with %s: %s", base[:12], error)
        return None
    return outcome.run if outcome.results else None


def _bisect(
    night: Order, paired: Run, settings: Settings, regressions: Sequence[Regression]
) -> Iterator[Regression]:
    """Yield the regressions with their commits. A failure here must not hold up announcing them."""
    end = time.monotonic() + settings.bisect_budget
    measured = [shard for shard in paired.shards if shard.environments]
    hardware = {s.attempt.target: s.environments["head"].fingerprint for s in measured}

    def compare(target: str, base: str, head: str, ids: Sequence[str]) -> Shard:
        if target not in hardware:
            raise InfrastructureError(f'the target "{target}" did not run tonight')
        get_run_logger().info("Bisecting: %s against %s", head[:12], base[:12])
        order = replace(
            _paired_order(night, base),
            head=head,
            targets={target: replace(night.targets[target], shards=1)},
            ids=tuple(ids),
            fingerprint=hardware[target],
        )
        # Wait for an agent no longer than the budget lasts. A run that has begun may finish.
        waiting = replace(settings, queue_timeout=max(1, end - time.monotonic()))
        return collect(order, dispatch(order, waiting, shown=False), settings).shards[0]

    clone, suite = Clone(settings.repository).folder, night.info.suite_argument
    try:
        yield from CulpritSearch(clone, suite, compare, lambda: time.monotonic() < end).run(
            regressions
        )
    except BenchgateError as error:
        get_run_logger().warning("Bisecting stopped: %s", error)
