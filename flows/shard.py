"""The flow ``shard``: the part of a run that happens on the machine being measured."""

import contextlib
import shutil
from typing import Any

from prefect import State, flow
from prefect.states import Completed

from benchgate.errors import InfrastructureError
from benchgate.execution.workspace.folder import Workspace
from benchgate.fleet.api import deployed_settings
from benchgate.flows.bench import measure
from benchgate.flows.states import deployed
from benchgate.pipeline.publishing import deliver_spool
from benchgate.records.run import Attempt
from benchgate.tasks.artifacts import ShardProgress
from benchgate.tasks.fleet import fetch
from benchgate.tasks.publishing import upload_shard


@flow(name="shard", persist_result=False)
def shard(run_id: str) -> None:
    """Measure a local run, unless it has been measured in full already."""
    workspace, progress = Workspace.open(run_id), ShardProgress()
    if not workspace.is_marked("consolidated"):
        measure(workspace, progress.update, progress.finish)


@flow(name="shard", persist_result=False)
@deployed
def agent_shard(run_id: str, target: str, index: int, number: int) -> State[Any]:
    """One attempt at one shard of a run. The deployments of bench start it."""
    workspace = fetch(run_id, Attempt(target, index, number), deployed_settings())
    progress = ShardProgress()
    try:
        measure(workspace, progress.update, progress.finish)
    finally:
        progress.stop()
    upload_shard(workspace)
    shutil.rmtree(workspace.folder)
    # Send what the benchmarks logged to scribe. If that fails, the next shard sends it.
    with contextlib.suppress(InfrastructureError):
        deliver_spool()
    return Completed()
