"""Running the flow ``bench`` from the terminal."""

import logging
import os
import time

from benchgate.errors import BenchgateError, InfrastructureError
from benchgate.execution.workspace import Workspace
from benchgate.pipeline.ending import Ending

_TELEMETRY_OFF = {
    "DO_NOT_TRACK": "1",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
}
_EMBEDDED = {
    "PREFECT_SERVER_EPHEMERAL_ENABLED": "true",
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "180",
}
_FLUSH_SECONDS = 20


def run_flow(workspace: Workspace) -> Ending:
    # Prefect reads its settings when it is imported, and its server inherits them.
    for name, value in (_TELEMETRY_OFF | _EMBEDDED).items():
        os.environ.setdefault(name, value)
    from benchgate.flows.bench import bench
    from benchgate.tasks.resolve import prepared

    for handler in logging.getLogger().handlers + logging.getLogger("prefect").handlers:
        handler.addFilter(_drop_our_tracebacks)
    job = workspace.job
    with prepared(workspace) as endings:
        try:
            state = bench(
                job.suite,
                list(job.selection.keywords),
                base=(job.sides and job.sides.base) or "",
                head=(job.sides and job.sides.head) or "",
                strict=job.strict,
                return_state=True,
            )
        except RuntimeError as error:
            raise InfrastructureError(f"Prefect could not run the flow: {error}") from None
    _wait_until_recorded()
    if not endings:
        state.result()
    return endings[0]


def _drop_our_tracebacks(record: logging.LogRecord) -> bool:
    """Our own errors are whole messages already."""
    if record.exc_info and isinstance(record.exc_info[1], BenchgateError):
        record.exc_info = record.exc_text = None
    return True


def _wait_until_recorded() -> None:
    """The embedded server ends with this process, and drops the task runs it has not written."""
    from prefect.client.orchestration import get_client
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker
    from prefect.settings import get_current_settings

    from benchgate.tasks.stage import unrecorded_task_runs

    if get_current_settings().api.url:
        return
    APILogWorker.drain_all(_FLUSH_SECONDS)
    EventsWorker.drain_all(_FLUSH_SECONDS)
    deadline = time.monotonic() + _FLUSH_SECONDS
    with get_client(sync_client=True) as client:
        while unrecorded_task_runs(client) and time.monotonic() < deadline:
            time.sleep(0.25)
