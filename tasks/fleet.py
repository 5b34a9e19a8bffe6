"""The stages that only a deployed run has. All but ``fetch`` run on the control worker."""

import dataclasses
import os
from collections.abc import Sequence

from prefect import get_run_logger
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import ArtifactFilter

from benchgate.errors import InputError
from benchgate.execution.workspace.folder import Workspace, prune_shards
from benchgate.fleet import collecting
from benchgate.fleet.agents import read_agents
from benchgate.fleet.api import connect
from benchgate.fleet.assignment import Assignment
from benchgate.fleet.clone import Clone
from benchgate.fleet.dispatch import Dispatcher
from benchgate.fleet.joining import PYTHON_VARIABLE
from benchgate.fleet.orders import Order, Request, make_order, post_order, read_order
from benchgate.fleet.placement import place_targets
from benchgate.fleet.settings import Settings
from benchgate.records.run import Attempt, Run
from benchgate.store.location import open_store
from benchgate.tasks.artifacts import ProgressBar
from benchgate.tasks.stage import PATIENT, log, stage


@stage(retries=2)
def resolve(request: Request, settings: Settings) -> Order:
    order = make_order(request, settings)
    commits = " against ".join(commit[:12] for commit in (order.head, order.base) if commit)
    log(f"Run {order.info.id} of {order.suite}: {commits or 'no repository'}")
    return order


@stage()
def dispatch(order: Order, settings: Settings, shown: bool = True) -> list[Assignment]:
    """Send the order's shards to agents, and wait until each has finished or is lost.

    If it is ``shown``, the flow run's page gets a progress bar.
    """
    store, bar = open_store(settings.store), ProgressBar()
    with connect() as client:
        placements = place_targets(order, read_agents(client), store)
        post_order(order, store)

        def progress(assignments: Sequence[Assignment]) -> None:
            if shown and (bar.is_due() or not any(each.open for each in assignments)):
                bar.show(_percent(client, assignments), _summary(assignments))

        try:
            return Dispatcher(client, order, settings, placements, get_run_logger()).run(progress)
        finally:
            bar.stop()


@stage(retries=2)
def fetch(run_id: str, attempt: Attempt, settings: Settings) -> Workspace:
    """Read the run's order and fetch its commits; return a workspace for one attempt."""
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


@stage(retries=PATIENT)
def collect(order: Order, assignments: Sequence[Assignment], settings: Settings) -> Run:
    return collecting.collect(order, assignments, open_store(settings.store))


def _percent(client: SyncPrefectClient, assignments: Sequence[Assignment]) -> float:
    """Return the mean of the shards' own progress bars."""
    total = 100.0 * sum(not assignment.open for assignment in assignments)
    if running := [a.flow_run for a in assignments if a.open and a.flow_run]:
        wanted = {"flow_run_id": {"any_": running}, "type": {"any_": ["progress"]}}
        bars = client.read_artifacts(artifact_filter=ArtifactFilter.model_validate(wanted))
        total += sum(bar.data for bar in bars if isinstance(bar.data, int | float))
    return total / len(assignments)


def _summary(assignments: Sequence[Assignment]) -> str:
    counts = {
        "finished": sum(a.finished for a in assignments),
        "running": sum(a.open and bool(a.flow_run) for a in assignments),
        "waiting for an agent": sum(a.open and not a.flow_run for a in assignments),
        "lost": sum(a.lost for a in assignments),
    }
    return "Shards: " + ", ".join(f"{count} {word}" for word, count in counts.items() if count)
