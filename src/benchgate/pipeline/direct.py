"""The whole pipeline without Prefect, whose embedded server costs more than a small run."""

from collections.abc import Callable

from benchgate.execution.measuring import Progress
from benchgate.execution.workspace import Workspace
from benchgate.pipeline.ending import Ending
from benchgate.pipeline.executing import execute
from benchgate.pipeline.expanding import capture, expand
from benchgate.pipeline.resolving import supervise
from benchgate.records.run import Run, Shard


def measure(workspace: Workspace, progress: Progress, announce: Callable[[Shard], None]) -> Shard:
    with supervise(workspace) as supervisor:
        environments = capture(supervisor)
        return execute(supervisor, environments, expand(supervisor), progress, announce)


def publish(workspace: Workspace, shard: Shard) -> Ending:
    from benchgate.pipeline import publishing  # Here, so that no verdict waits for pyarrow.

    if not workspace.is_marked("consolidated"):
        publishing.consolidate(workspace, shard)
    run = Run(workspace.info, (shard,))
    ending = Ending(run, publishing.gate(workspace, run))
    ending.results = ending.attempt(lambda: publishing.store_run(workspace))
    ending.scribe = ending.attempt(lambda: publishing.log_to_scribe(workspace, run))
    ending.attempt(lambda: publishing.tell_github(workspace, run, ending.exit_code))
    return ending
