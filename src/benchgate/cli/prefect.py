"""Running the flow ``bench`` from the terminal."""

import time

from benchgate.errors import InfrastructureError
from benchgate.execution.workspace.folder import Workspace
from benchgate.fleet.variables import configure_prefect
from benchgate.flows.bench import publish
from benchgate.pipeline.outcome import RunOutcome
from benchgate.pipeline.publishing import staged_run
from benchgate.tasks.stage import recent_task_runs

_VARIABLES = {
    "PREFECT_SERVER_EPHEMERAL_ENABLED": "true",
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "180",
    # Retry a request for half a minute. Prefect makes eight more before it gives up on a server.
    "PREFECT_CLIENT_MAX_RETRIES": "4",
}
_FLUSH_SECONDS = 20


def run_flow(workspace: Workspace) -> RunOutcome:
    """Have the flow measure and publish a resolved run, and return the outcome that it saved."""
    configure_prefect(**_VARIABLES)
    from benchgate.flows.states import hide_our_tracebacks

    hide_our_tracebacks()
    workspace.outcome.unlink(missing_ok=True)
    try:
        _call_flow(workspace)
    except InfrastructureError as error:
        if not workspace.is_marked("consolidated"):
            raise
        # The flow failed after measuring. Publishing is safe to repeat, and keeps the verdict.
        outcome = publish(workspace, staged_run(workspace))
        outcome.errors.append(error)
        return outcome
    return RunOutcome.load(workspace)


def _call_flow(workspace: Workspace) -> None:
    from prefect.settings import get_current_settings

    from benchgate.fleet.api import connect, server_errors
    from benchgate.flows.local import bench

    embedded = not get_current_settings().api.url
    if not embedded:
        with connect() as client:
            client.read_flows(limit=1)
    job = workspace.job
    with server_errors():
        try:
            # The flow reads its job from the run's folder; the rest is for the run's page to show.
            state = bench(
                job.suite,
                list(job.selection.keywords),
                base=(job.sides and job.sides.base) or "",
                head=(job.sides and job.sides.head) or "",
                strict=job.strict,
                run_id=workspace.info.id,
                return_state=True,
            )
            if embedded:
                _wait_until_recorded()
        except RuntimeError as error:
            raise InfrastructureError(f"Prefect could not run the flow: {error}") from None
        if not workspace.outcome.is_file():
            state.result()  # Raises the error that stopped the flow.


def _wait_until_recorded() -> None:
    """Wait until the embedded server has stored our task runs. It ends with this process."""
    from prefect.client.orchestration import get_client
    from prefect.client.schemas.filters import TaskRunFilter, TaskRunFilterId
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(_FLUSH_SECONDS)
    EventsWorker.drain_all(_FLUSH_SECONDS)
    ids = list(set(recent_task_runs))
    ours = TaskRunFilter(id=TaskRunFilterId(any_=ids))
    deadline = time.monotonic() + _FLUSH_SECONDS
    with get_client(sync_client=True) as client:
        while time.monotonic() < deadline:
            runs = client.read_task_runs(task_run_filter=ours)
            if sum(bool(run.state and run.state.is_final()) for run in runs) == len(ids):
                return
            time.sleep(0.25)
