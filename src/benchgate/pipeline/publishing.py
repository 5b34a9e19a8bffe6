"""The stages that come after measuring. Each can be run again until it succeeds."""

import dataclasses
import os
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from benchgate.analysis.gate import exit_code
from benchgate.environment.revision import read_revision
from benchgate.errors import ExitCode, InfrastructureError
from benchgate.execution.workspace.disk import require_room
from benchgate.execution.workspace.folder import Workspace, spool_folder
from benchgate.records.environment import Revision
from benchgate.records.job import Job
from benchgate.records.run import Attempt, Run, Shard
from benchgate.scribe.delivery import deliver
from benchgate.scribe.results import spool_results
from benchgate.store import consolidate as records
from benchgate.store import runs
from benchgate.store.index import keep_indexed
from benchgate.store.location import open_store


def consolidate(workspace: Workspace, shard: Shard) -> None:
    shard = dataclasses.replace(shard, finished_at=datetime.now(UTC))
    try:
        records.consolidate(workspace.info, shard, workspace.staged)
    except InfrastructureError:
        require_room(workspace.folder)  # Its own message would blame the store.
        raise
    workspace.mark("consolidated")


def staged_run(workspace: Workspace) -> Run:
    info, shard = records.read_shard(workspace.staged)
    return Run(info, (shard,))


def upload(workspace: Workspace) -> None:
    job = workspace.job
    runs.upload(open_store(job.store), workspace.info, job.attempt, workspace.staged)


def merge(workspace: Workspace, attempts: Sequence[Attempt] = ()) -> str:
    """Make the run visible in the store, and give its file's location."""
    store = open_store(workspace.job.store)
    location = runs.merge(store, workspace.info, attempts or [workspace.job.attempt])
    workspace.mark("published")
    keep_indexed(store)
    return location


def store_run(workspace: Workspace) -> str:
    upload(workspace)
    return merge(workspace)


def spool(workspace: Workspace, run: Run) -> None:
    spool_results(run, spool_folder())
    workspace.mark("spooled")


def log_to_scribe(workspace: Workspace, run: Run) -> str:
    spool(workspace, run)
    return deliver_spool()


def deliver_spool(patient: bool = False) -> str:
    """Send all the scribe entries that wait, and say what became of them."""
    spool = spool_folder()
    delivery = deliver(spool, patient)
    if not delivery.endpoint_configured:
        return f"{delivery.waiting} entries in {spool} (no endpoint is set)"
    rejected = f"; {delivery.rejected} were set aside: see {spool / 'rejected.jsonl'}"
    return f"{delivery.sent} entries sent{rejected if delivery.rejected else ''}"


def gate(workspace: Workspace, run: Run) -> ExitCode:
    unmet = ExitCode.GATE_FAILED if any(check.failed for check in run.checks) else ExitCode.OK
    return max(unmet, exit_code(run.results, run.comparisons, workspace.job.strict))


def tell_github(workspace: Workspace, run: Run, code: ExitCode) -> None:
    """Comment and set a status, if the job names a pull request."""
    job = workspace.job
    if job.pull_request is None:
        return
    if job.checkout:  # Every shard may have been lost, and their environments with them.
        revision = read_revision(Path(job.checkout.clone), job.checkout.commit)
    else:
        revision = run.shards[0].environments["head"].revision
    post_to_github(job, run, revision, code)


def post_to_github(job: Job, run: Run, head: Revision | None, code: ExitCode) -> None:
    from benchgate.github.comment import publish_to_github

    publish_to_github(
        run,
        repository=os.environ.get("GITHUB_REPOSITORY") or (head and head.repository) or "",
        pull_request=job.pull_request,
        # A verdict on uncommitted edits says nothing about the commit under them.
        commit=head.commit if head and not head.dirty else None,
        exit_code=code,
        token=os.environ.get("GITHUB_TOKEN", ""),
        api_url=os.environ.get("GITHUB_API_URL") or "https://api.github.com",
    )
