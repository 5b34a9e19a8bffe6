from prefect.artifacts import create_markdown_artifact

from benchgate.errors import ExitCode
from benchgate.execution.workspace.folder import Workspace
from benchgate.pipeline import publishing
from benchgate.records.run import Run
from benchgate.reports.markdown import run_markdown
from benchgate.tasks.stage import stage

_ARTIFACT_CHARACTERS = 500_000


@stage()
def report(workspace: Workspace, run: Run, code: ExitCode) -> None:
    try:
        markdown = run_markdown(run, _ARTIFACT_CHARACTERS)
        create_markdown_artifact(markdown, key="benchgate-report", description=run.info.id)
    finally:
        publishing.tell_github(workspace, run, code)
