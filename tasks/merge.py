from collections.abc import Sequence

from benchgate.execution.workspace.folder import Workspace
from benchgate.pipeline import publishing
from benchgate.records.run import Attempt
from benchgate.tasks.stage import PATIENT, stage


@stage(retries=PATIENT)
def merge(workspace: Workspace, attempts: Sequence[Attempt] = ()) -> str:
    return publishing.merge(workspace, attempts)
