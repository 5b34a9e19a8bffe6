from benchgate.execution.workspace import Workspace
from benchgate.pipeline import publishing
from benchgate.tasks.stage import stage


@stage(retries=2)
def merge(workspace: Workspace) -> str:
    return publishing.merge(workspace)
