"""The part of a run that happens on the machine being measured."""

import contextlib
import shutil
from typing import Any

from prefect import State, flow
from prefect.states import Completed

from benchgate.errors import InfrastructureError
from benchgate.execution.workspace.folder import Workspace
from benchgate.fleet.api import deployed_settings
from benchgate.pipeline.publishing import deliver_spool
from benchgate.pipeline.resolving import supervise
from benchgate.records.run import Attempt
from benchgate.tasks.capture import capture_environment
from benchgate.tasks.consolidate import consolidate
from benchgate.tasks.deployed import deployed
from benchgate.tasks.execute import execute
from benchgate.tasks.expand import expand_suite
from benchgate.tasks.order import fetch
from benchgate.tasks.resolve import open_run
from benchgate.tasks.upload import upload, upload_shard


@flow(name="shard", persist_result=False)
def shard(run_id: str) -> None:
    workspace = open_run(run_id)
    if not workspace.is_marked("consolidated"):
        _measure(workspace)
    upload(workspace)


@flow(name="shard", persist_result=False)
@deployed
def agent_shard(run_id: str, target: str, index: int, number: int) -> State[Any]:
    """One attempt at one shard of a run. The deployments of bench start it."""
    workspace = fetch(run_id, Attempt(target, index, number), deployed_settings())
    _measure(workspace)
    upload_shard(workspace)
    shutil.rmtree(workspace.folder)
    with contextlib.suppress(InfrastructureError):  # What benchmarks logged waits for the next.
        deliver_spool()
    return Completed()


def _measure(workspace: Workspace) -> None:
    with supervise(workspace) as supervisor:
        environments = capture_environment(supervisor)
        expansion = expand_suite(supervisor)
        measured = execute(supervisor, environments, expansion)
    consolidate(workspace, measured)
