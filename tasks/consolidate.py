from benchgate.execution.workspace.folder import Workspace
from benchgate.pipeline import publishing
from benchgate.records.run import Shard
from benchgate.tasks.stage import stage


@stage()
def consolidate(workspace: Workspace, shard: Shard) -> None:
    publishing.consolidate(workspace, shard)
