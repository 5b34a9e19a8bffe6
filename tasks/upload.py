from benchgate.execution.workspace.folder import Workspace
from benchgate.pipeline import publishing
from benchgate.tasks.stage import PATIENT, stage

upload = stage(retries=2)(publishing.upload)
"""For a local run, which `benchgate publish` can deliver later."""


@stage(retries=PATIENT)
def upload_shard(workspace: Workspace) -> None:
    publishing.upload(workspace)
