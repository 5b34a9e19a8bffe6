"""The tasks that stand, on the control side, for what the agents do."""

import time
from collections.abc import Sequence

from prefect import get_run_logger
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import ArtifactFilter

from benchgate.fleet import collecting
from benchgate.fleet.agents import read_agents
from benchgate.fleet.api import connect
from benchgate.fleet.assignment import Assignment
from benchgate.fleet.dispatch import Dispatcher
from benchgate.fleet.orders import Order, post_order
from benchgate.fleet.placement import place_targets
from benchgate.fleet.settings import Settings
from benchgate.records.run import Run
from benchgate.store.location import open_store
from benchgate.tasks.progress import SECONDS_BETWEEN_UPDATES, ProgressBar
from benchgate.tasks.stage import PATIENT, stage


@stage()
def dispatch(order: Order, settings: Settings) -> list[Assignment]:
    store = open_store(settings.store)
    with connect() as client:
        placements = place_targets(order, read_agents(client), store)
        post_order(order, store)
        bar, shown_at = ProgressBar(), 0.0

        def progress(assignments: Sequence[Assignment]) -> None:
            nonlocal shown_at
            over = not any(assignment.open for assignment in assignments)
            if over or time.monotonic() - shown_at >= SECONDS_BETWEEN_UPDATES:
                shown_at = time.monotonic()
                bar.show(_percent(client, assignments), _summary(assignments))

        return Dispatcher(client, order, settings, placements, get_run_logger()).run(progress)


@stage(retries=PATIENT)
def collect(order: Order, assignments: Sequence[Assignment], settings: Settings) -> Run:
    return collecting.collect(order, assignments, open_store(settings.store))


def _percent(client: SyncPrefectClient, assignments: Sequence[Assignment]) -> float:
    total = 100.0 * sum(not assignment.open for assignment in assignments)
    if running := [d.flow_run for d in assignments if d.open and d.flow_run]:
        wanted = {"flow_run_id": {"any_": running}, "type": {"any_": ["progress"]}}
        bars = client.read_artifacts(artifact_filter=ArtifactFilter.model_validate(wanted))
        total += sum(bar.data for bar in bars if isinstance(bar.data, int | float))
    return total / len(assignments)


def _summary(assignments: Sequence[Assignment]) -> str:
    counts = {
        "finished": sum(d.finished for d in assignments),
        "running": sum(d.open and bool(d.flow_run) for d in assignments),
        "waiting for an agent": sum(d.open and not d.flow_run for d in assignments),
        "lost": sum(d.lost for d in assignments),
    }
    return "Shards: " + ", ".join(f"{count} {word}" for word, count in counts.items() if count)
