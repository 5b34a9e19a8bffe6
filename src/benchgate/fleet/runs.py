"""Finding flow runs on the server, and ending them."""

import contextlib
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter, WorkPoolFilter
from prefect.client.schemas.objects import FlowRun, StateType, WorkerStatus
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled, Cancelling, Crashed

from benchgate.fleet.api import AGENT_POOL, CONTROL_POOL

UNFINISHED = {"type": {"any_": ["SCHEDULED", "PENDING", "RUNNING", "CANCELLING", "PAUSED"]}}
_BEGUN = {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}


def find_runs(client: SyncPrefectClient, **conditions: Any) -> list[FlowRun]:
    return client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(conditions))


def unfinished_shards(client: SyncPrefectClient) -> list[FlowRun]:
    return _in_pool(client, AGENT_POOL, UNFINISHED)


def end_interrupted(client: SyncPrefectClient, worker: str) -> None:
    """End the runs that a control worker had when it stopped, and their shards.

    A night that stayed Running would block every later one. The server does not say which worker
    has a run, so this does nothing while another control worker is alive.
    """
    workers = client.read_workers_for_work_pool(CONTROL_POOL)
    if any(other.name != worker and other.status == WorkerStatus.ONLINE for other in workers):
        return
    for run in _in_pool(client, CONTROL_POOL, _BEGUN):
        mark_crashed(
            client, run.id, f"the control worker {worker} was stopped; start the run again"
        )
        for shard in find_runs(client, parent_flow_run_id={"any_": [run.id]}, state=UNFINISHED):
            mark_crashed(client, shard.id, "its parent run was interrupted")


def _in_pool(client: SyncPrefectClient, pool: str, state: dict[str, Any]) -> list[FlowRun]:
    return client.read_flow_runs(
        flow_run_filter=FlowRunFilter.model_validate({"state": state}),
        work_pool_filter=WorkPoolFilter.model_validate({"name": {"any_": [pool]}}),
    )


def cancel(client: SyncPrefectClient, run_id: UUID, reason: str) -> None:
    """Cancel a run. One that no worker has taken is set to Cancelled, as none would stop it."""
    with contextlib.suppress(ObjectNotFound):
        state = client.read_flow_run(run_id).state
        if state and not state.is_final():
            make = Cancelled if state.type == StateType.SCHEDULED else Cancelling
            client.set_flow_run_state(run_id, make(message=reason))


def mark_crashed(client: SyncPrefectClient, run_id: UUID, reason: str) -> None:
    """End a run without its worker's help. If its process lives, it notices and stops."""
    with contextlib.suppress(ObjectNotFound):
        client.set_flow_run_state(run_id, Crashed(message=reason), force=True)


def cancel_older(client: SyncPrefectClient, run_id: UUID) -> bool:
    """Cancel all but the newest run of this pull request, and return whether this is the newest."""
    own = client.read_flow_run(run_id)
    peers = [
        run
        for run in find_runs(client, deployment_id={"any_": [own.deployment_id]}, state=UNFINISHED)
        if _replacement_key(run) == _replacement_key(own)
    ]
    *older, newest = sorted(peers or [own], key=lambda run: (run.created, run.id))
    for run in older:
        if run.id != own.id:
            cancel(client, run.id, f"{newest.name} is a newer run for the same pull request")
    return newest.id == own.id


def is_overtaken(client: SyncPrefectClient, run_id: UUID) -> bool:
    """Return whether this night was missed and a later one, which does the same work, is due."""
    own = client.read_flow_run(run_id)
    if not (own.auto_scheduled and own.expected_start_time):
        return False
    later = find_runs(
        client,
        deployment_id={"any_": [own.deployment_id]},
        expected_start_time={"after_": own.expected_start_time, "before_": datetime.now(UTC)},
    )
    return any(run.auto_scheduled and run.id != own.id for run in later)


def _replacement_key(run: FlowRun) -> list[str]:
    """Return the parameters that must be equal for a newer run to replace an older one."""
    return [str(run.parameters.get(name) or "") for name in ("pr", "suite", "filter")]
