"""A night: measure the branch, compare it with the night before, and say what that shows."""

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
from benchgate.tasks.announce import announce, publish_history
from benchgate.tasks.order import resolve


def bench_night(settings: Settings) -> RunOutcome:
    order = resolve(Request(), settings)
    ending = bench_on_agents(order, settings)
    if ending.results is None:
        return ending
    head = revision_of(ending.run, "head")
    repository = head.repository if head else None
    base = previous_commit(open_store(settings.store), order.info.suite, order.branch, repository)
    paired = _paired(order, base, settings) if base and base != order.head else None
    ending.try_step(lambda: announce(settings.store, order.suite, ending.run, paired))
    clone = Clone(settings.repository).folder
    if site := ending.try_step(lambda: publish_history(settings.store, clone)):
        get_run_logger().info("The history is at %s", site)
    return ending


def _paired(night: Order, base: str, settings: Settings) -> Run | None:
    """A comparison that cannot be made is owed, and the review says so."""
    order = dataclasses.replace(night, info=new_run(night.info.suite, compares=True), base=base)
    try:
        ending = bench_on_agents(order, settings)
    except BenchgateError as error:
        get_run_logger().warning("The night was not compared with %s: %s", base[:12], error)
        return None
    return ending.run if ending.results else None
