"""Telling a pull request that its comparison stopped, so that an older verdict does not stand."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from benchgate.environment.revision import read_revision
from benchgate.errors import BenchgateError, ExitCode
from benchgate.execution.checkouts.checkout import resolve_sides
from benchgate.execution.checkouts.sides import is_shipped
from benchgate.execution.workspace.folder import Workspace
from benchgate.records.case import Case
from benchgate.records.environment import Revision
from benchgate.records.job import Job
from benchgate.records.result import Result
from benchgate.records.run import Run, Shard


@contextmanager
def report_abort(workspace: Workspace) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        if workspace.job.pull_request:
            with suppress(BenchgateError):  # The first error is the one to show.
                _tell(workspace, error)
        raise


def _tell(workspace: Workspace, error: BaseException) -> None:
    from benchgate.pipeline.publishing import post_to_github

    job, info = workspace.job, workspace.info
    if isinstance(error, BenchgateError):
        reason, code = str(error).partition("\n")[0], error.exit_code
    else:
        what = "failed; see its output" if isinstance(error, Exception) else "was interrupted"
        reason, code = f"benchgate {what}", ExitCode.INFRASTRUCTURE
    failure = Result(Case("run", info.suite, "the comparison"), "failed", reason=reason)
    post_to_github(job, Run(info, (Shard(job.attempt, {}, (failure,)),)), _head(job), code)


def _head(job: Job) -> Revision | None:
    """The run may have stopped before it found its sides."""
    suite = Path(job.suite)
    own = suite.is_file() and not is_shipped(suite) and read_revision(suite.parent)
    folder = suite.parent if own else Path.cwd()
    head = job.sides and job.sides.head
    try:
        return read_revision(folder, resolve_sides(folder, head, head)[1] if head else None)
    except BenchgateError:
        return None
