"""The whole pipeline without Prefect, whose embedded server costs more than a small run."""

from collections.abc import Callable

from benchgate.execution.workspace.folder import Workspace
from benchgate.pipeline.executing import execute
from benchgate.pipeline.expanding import capture, expand
from benchgate.pipeline.outcome import RunOutcome
from benchgate.pipeline.resolving import supervise
from benchgate.records.run import Progress, Run, Shard


def measure(workspace: Workspace, progress: Progress, announce: Callable[[Shard], None]) -> Shard:
    with supervise(workspace) as supervisor:
        environments = capture(supervisor)
        return execute(supervisor, environments, expand(supervisor), progress, announce)


def publish(workspace: Workspace, shard: Shard) -> RunOutcome:
    from benchgate.pipeline import publishing  # Here, so that no verdict waits for pyarrow.

    if not workspace.is_marked("consolidated"):
        publishing.consolidate(workspace, shard)
    run = Run(workspace.info, (shard,))
    ending = RunOutcome(run, publishing.gate(workspace, run))
    ending.results = ending.try_step(lambda: publishing.store_run(workspace))
    ending.scribe = ending.try_step(lambda: publishing.log_to_scribe(workspace, run))
    ending.try_step(lambda: publishing.tell_github(workspace, run, ending.exit_code))
    return ending
