from benchgate.execution.workspace.folder import Workspace, spool_folder
from benchgate.pipeline import publishing
from benchgate.records.run import Run
from benchgate.scribe.delivery import deliver
from benchgate.tasks.stage import stage


@stage()
def log_to_scribe(workspace: Workspace, run: Run) -> str:
    return publishing.log_to_scribe(workspace, run)


@stage()
def log_patiently(workspace: Workspace, run: Run) -> None:
    """For the control worker, which holds up no machine while it waits for a slow endpoint."""
    publishing.spool(workspace, run)
    deliver(spool_folder(), patient=True)
