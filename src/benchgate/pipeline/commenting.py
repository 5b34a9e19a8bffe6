"""Telling a pull request a run's verdict, or that the run stopped before it had one."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from benchgate.environment.revision import read_revision
from benchgate.errors import BenchgateError, ExitCode
from benchgate.execution.checkouts.checkout import resolve_sides
from benchgate.execution.checkouts.sides import suite_repository
from benchgate.records.case import Case
from benchgate.records.environment import Revision
from benchgate.records.job import Job
from benchgate.records.result import Result
from benchgate.records.run import Attempt, Run, RunInfo, Shard


def outbox() -> Path | None:
    """Return the file that takes the verdict in place of GitHub, where the Action has named one."""
    return Path(path) if (path := os.environ.get("BENCHGATE_OUTBOX")) else None


def post_verdict(job: Job, run: Run, code: ExitCode) -> None:
    """Comment and set a status, if the job names a pull request."""
    if job.pull_request is None:
        return
    if job.checkout:  # Ask the clone: if every shard was lost, the run has no environment.
        head = read_revision(Path(job.checkout.clone), job.checkout.commit)
    else:
        head = run.shards[0].environments["head"].revision
    _post(job.pull_request, run, head, code)


@contextmanager
def report_abort(
    pull_request: int | None,
    identify: Callable[[], tuple[RunInfo, Revision | None]],
    interruptions: bool = True,
) -> Iterator[None]:
    """If the block raises, post the reason in place of the pull request's last verdict.

    ``identify`` is called only then, and returns the run and its head. With ``interruptions``,
    Ctrl-C and SIGTERM are posted too. A deployed run leaves those out, since it is cancelled when
    a newer run is about to comment.
    """
    try:
        yield
    except BaseException as error:
        if pull_request and (interruptions or isinstance(error, Exception)):
            with suppress(BenchgateError, OSError):  # The first error is the one to show.
                _post_abort(pull_request, *identify(), error)
        raise


def find_head(job: Job) -> Revision | None:
    """Return a local job's head from git, for a run that may not have checked its sides out."""
    head = job.sides and job.sides.head
    try:
        folder = suite_repository(Path(job.suite)) or Path.cwd()
        return read_revision(folder, resolve_sides(folder, head, head)[1] if head else None)
    except BenchgateError:
        return None


def _post_abort(
    pull_request: int, info: RunInfo, head: Revision | None, error: BaseException
) -> None:
    if isinstance(error, BenchgateError):
        reason, code = str(error).partition("\n")[0], error.exit_code
    else:
        what = "failed; see its output" if isinstance(error, Exception) else "was interrupted"
        reason, code = f"benchgate {what}", ExitCode.INFRASTRUCTURE
    failure = Result(Case("run", info.suite, "the comparison"), "failed", reason=reason)
    _post(pull_request, Run(info, (Shard(Attempt(), {}, (failure,)),)), head, code)


def _post(pull_request: int, run: Run, head: Revision | None, code: ExitCode) -> None:
    # Imported here, as most runs need no httpx.
    from benchgate.github.comment import api_url, publish_to_github
    from benchgate.github.event import real_head
    from benchgate.github.outbox import write_verdict

    if path := outbox():
        return write_verdict(path, pull_request, run, code)
    return publish_to_github(
        run,
        repository=os.environ.get("GITHUB_REPOSITORY") or (head and head.repository) or "",
        pull_request=pull_request,
        # Set no status for uncommitted edits: their verdict says nothing about the commit.
        commit=real_head(head.commit, pull_request) if head and not head.dirty else None,
        exit_code=code,
        token=os.environ.get("GITHUB_TOKEN", ""),
        api_url=api_url(),
    )
