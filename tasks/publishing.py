"""The stages that send a measured run to the store, the pull request and scribe."""

from benchgate.errors import ExitCode
from benchgate.execution.workspace.folder import Workspace
from benchgate.pipeline import publishing
from benchgate.pipeline.commenting import post_verdict
from benchgate.records.run import Run
from benchgate.tasks.stage import PATIENT, in_flow_run, stage

REPORT_ARTIFACT = "benchgate-report"

upload = stage(retries=2)(publishing.upload)
merge = stage(retries=PATIENT)(publishing.merge)


@stage(retries=PATIENT)
def upload_shard(workspace: Workspace) -> None:
    """Upload from an agent. It retries for longer, as ``benchgate publish`` cannot do it later."""
    publishing.upload(workspace)


@stage()
def report(workspace: Workspace, run: Run, code: ExitCode, artifact: str) -> None:
    """Show the report on the flow run's page and on the pull request, where the run has them."""
    try:
        if in_flow_run():
            from benchgate.tasks.artifacts import show_report

            show_report(run, artifact)
    finally:
        post_verdict(workspace.job, run, code)


@stage()
def log_to_scribe(workspace: Workspace, run: Run, patient: bool = False) -> str:
    publishing.spool(workspace, run)
    return publishing.deliver_spool(patient)
