"""The stages that write a measured run down and deliver it. Each is safe to repeat.

They import the store's modules when called, so that no verdict waits for pyarrow's import.
"""

import dataclasses
from datetime import UTC, datetime

from benchgate.disk import require_room, spool_folder
from benchgate.errors import InfrastructureError
from benchgate.execution.workspace.folder import Workspace
from benchgate.records.run import Run, Shard
from benchgate.scribe.delivery import deliver
from benchgate.scribe.results import spool_results
from benchgate.store.location import open_store


def consolidate(workspace: Workspace, shard: Shard) -> None:
    """Write the shard as Parquet and JSON files in the workspace, ready to be uploaded."""
    from benchgate.store import consolidate as records

    shard = dataclasses.replace(shard, finished_at=datetime.now(UTC))
    try:
        records.consolidate(workspace.info, shard, workspace.staged)
    except InfrastructureError:
        require_room(workspace.folder)  # Name a full local disk; the error would blame the store.
        raise
    workspace.mark("consolidated")


def staged_run(workspace: Workspace) -> Run:
    """Read back what ``consolidate`` wrote."""
    from benchgate.store.consolidate import read_shard

    info, shard = read_shard(workspace.staged)
    return Run(info, (shard,))


def upload(workspace: Workspace) -> None:
    """Copy the consolidated files and the logs into the store. Readers do not see them yet."""
    from benchgate.store import runs

    job = workspace.job
    runs.upload(open_store(job.store), workspace.info, job.attempt, workspace.staged)


def merge(workspace: Workspace, run: Run) -> str:
    """Join the run's uploaded shards into the file that readers see, and return its location."""
    from benchgate.store import index, runs

    store = open_store(workspace.job.store)
    location = runs.merge(store, workspace.info, [shard.attempt for shard in run.shards])
    workspace.mark("published")
    index.keep_indexed(store)
    return location


def spool(workspace: Workspace, run: Run) -> None:
    """Queue the run's scribe entries on the local disk."""
    spool_results(run, spool_folder())
    workspace.mark("spooled")


def deliver_spool(patient: bool = False) -> str:
    """Send all the queued scribe entries, and return a line that says what became of them."""
    spool = spool_folder()
    delivery = deliver(spool, patient)
    if not delivery.endpoint_configured:
        return f"{delivery.waiting} entries wait in {spool}, in case you set up a log endpoint"
    rejected = f"; {delivery.rejected} were set aside: see {spool / 'rejected.jsonl'}"
    return f"{delivery.sent} entries sent{rejected if delivery.rejected else ''}"
