"""The part of a run that happens on the machine being measured."""

from prefect import flow

from benchgate.pipeline.resolving import supervise
from benchgate.tasks.capture import capture_environment
from benchgate.tasks.consolidate import consolidate
from benchgate.tasks.execute import execute
from benchgate.tasks.expand import expand_suite
from benchgate.tasks.resolve import open_run
from benchgate.tasks.upload import upload


@flow(name="shard", persist_result=False)
def shard(run_id: str) -> None:
    workspace = open_run(run_id)
    if not workspace.is_marked("consolidated"):
        with supervise(workspace) as supervisor:
            environments = capture_environment(supervisor)
            expansion = expand_suite(supervisor)
            measured = execute(supervisor, environments, expansion)
        consolidate(workspace, measured)
    upload(workspace)
