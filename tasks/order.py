"""The first task on each side of a deployed run: making its order, and taking a shard of it."""

import dataclasses
import os

from prefect import get_run_logger

from benchgate.errors import InputError
from benchgate.execution.workspace.folder import Workspace, prune_shards
from benchgate.fleet.clone import Clone
from benchgate.fleet.joining import PYTHON_VARIABLE
from benchgate.fleet.orders import Order, Request, make_order, read_order
from benchgate.fleet.settings import Settings
from benchgate.records.run import Attempt
from benchgate.store.location import open_store
from benchgate.tasks.stage import stage


@stage(retries=2)
def resolve(request: Request, settings: Settings) -> Order:
    order = make_order(request, settings)
    commits = " against ".join(commit[:12] for commit in (order.head, order.base) if commit)
    get_run_logger().info(
        "Run %s of %s: %s", order.info.id, order.suite, commits or "no repository"
    )
    return order


@stage(retries=2)
def fetch(run_id: str, attempt: Attempt, settings: Settings) -> Workspace:
    prune_shards()
    order = read_order(run_id, open_store(settings.store))
    if attempt.target not in order.targets:
        raise InputError(f'the run {run_id} has no target "{attempt.target}"')
    if order.head:
        with Clone(settings.repository).updated() as clone:
            for commit in filter(None, (order.base, order.head)):
                clone.fetch_submodules(clone.commit(commit))
    job = dataclasses.replace(order.job(settings, attempt), python=os.environ.get(PYTHON_VARIABLE))
    return Workspace.of(order.info, job)
