"""Running the flow ``bench`` from the terminal."""

import time

from benchgate.errors import InfrastructureError
from benchgate.execution.workspace.folder import Workspace
from benchgate.fleet.variables import configure_prefect
from benchgate.pipeline.outcome import RunOutcome

_VARIABLES = {
    "PREFECT_SERVER_EPHEMERAL_ENABLED": "true",
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "180",
    # Half a minute. Prefect makes eight more requests before it gives a lost server up.
    "PREFECT_CLIENT_MAX_RETRIES": "4",
}
_FLUSH_SECONDS = 20


def run_flow(workspace: Workspace) -> RunOutcome:
    configure_prefect(**_VARIABLES)
    from prefect.settings import get_current_settings

    from benchgate.fleet.api import connect, server_errors
    from benchgate.flows.bench import bench
    from benchgate.tasks.deployed import hide_our_tracebacks
    from benchgate.tasks.resolve import prepared

    hide_our_tracebacks()
    embedded = not get_current_settings().api.url
    if not embedded:
        with connect() as client:
            client.read_flows(limit=1)
    job = workspace.job
    with prepared(workspace) as endings:
        try:
            with server_errors():
                state = bench(
                    job.suite,
                    list(job.selection.keywords),
                    base=(job.sides and job.sides.base) or "",
                    head=(job.sides and job.sides.head) or "",
                    strict=job.strict,
                    return_state=True,
                )
                if embedded:
                    _wait_until_recorded()
        except RuntimeError as error:
            raise InfrastructureError(f"Prefect could not run the flow: {error}") from None
        except InfrastructureError as error:
            if not endings:
                raise
            endings[0].problems.append(str(error))
            endings[0].exit_code = error.exit_code
    if not endings:
        with server_errors():
            state.result()
    return endings[0]


def _wait_until_recorded() -> None:
    """The embedded server ends with this process, and drops the task runs it has not written."""
    from prefect.client.orchestration import get_client
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    from benchgate.tasks.stage import unrecorded_task_runs

    APILogWorker.drain_all(_FLUSH_SECONDS)
    EventsWorker.drain_all(_FLUSH_SECONDS)
    deadline = time.monotonic() + _FLUSH_SECONDS
    with get_client(sync_client=True) as client:
        while unrecorded_task_runs(client) and time.monotonic() < deadline:
            time.sleep(0.25)
