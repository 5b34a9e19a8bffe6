"""A night: measure the branch, compare it with the night before, and announce what regressed."""

import dataclasses

from prefect import get_run_logger

from benchgate.errors import BenchgateError
from benchgate.execution.workspace.folder import new_run
from benchgate.fleet.clone import Clone
from benchgate.fleet.orders import Order, Request
from benchgate.fleet.settings import Settings
from benchgate.flows.on_agents import bench_on_agents
from benchgate.history.review import revision_of
from benchgate.pipeline.nightly import previous_commit
from benchgate.pipeline.outcome import RunOutcome
from benchgate.records.run import Run
from benchgate.store.location import open_store
from benchgate.tasks.fleet import resolve
from benchgate.tasks.nightly import announce, publish_history


def bench_night(settings: Settings) -> RunOutcome:
    order = resolve(Request(), settings)
    outcome = bench_on_agents(order, settings)
    if outcome.results is None:
        return outcome
    head = revision_of(outcome.run, "head")
    repository = head.repository if head else None
    base = previous_commit(open_store(settings.store), order.info.suite, order.branch, repository)
    paired = _compare(order, base, settings) if base and base != order.head else None
    with outcome.noting_errors():
        announce(settings.store, order.suite, outcome.run, paired)
    with outcome.noting_errors():
        site = publish_history(settings.store, Clone(settings.repository).folder)
        get_run_logger().info("The history is at %s", site)
    return outcome


def _compare(night: Order, base: str, settings: Settings) -> Run | None:
    """Return a paired run of tonight's commit against ``base``, or None if it fails.

    After a failure the review keeps ``base``, so that tomorrow's night is compared with it.
    """
    order = dataclasses.replace(night, info=new_run(night.info.suite, compares=True), base=base)
    try:
        outcome = bench_on_agents(order, settings)
    except BenchgateError as error:
        get_run_logger().warning("The night was not compared with %s: %s", base[:12], error)
        return None
    return outcome.run if outcome.results else None
