from benchgate.execution.workspace import Workspace
from benchgate.pipeline import publishing
from benchgate.records.run import Run
from benchgate.tasks.stage import stage


@stage()
def log_to_scribe(workspace: Workspace, run: Run) -> str:
    return publishing.log_to_scribe(workspace, run)
