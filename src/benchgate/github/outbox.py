"""A verdict as a file, which a step that has no token writes and a step with one posts.

The Action posts it with ``python -m benchgate.github.outbox FILE``. For a fork, that step is in
another workflow, and the fork's code could have written the file. So the file is only data: the
comment is made from it here, and the commit that gets the status comes from GitHub's own event.
"""

import json
import os
import sys
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter

from benchgate.disk import write_whole
from benchgate.errors import BenchgateError, ExitCode, InputError
from benchgate.github.api import GitHubApi, with_retries
from benchgate.github.comment import api_url, publish_to_github
from benchgate.github.event import read_event
from benchgate.records.limits import MIB, read_file
from benchgate.records.run import Run
from benchgate.reports.text import one_line

_MOST_BYTES = 256 * MIB


@dataclass(frozen=True)
class _Verdict:
    pull_request: Annotated[int, Field(gt=0)]
    exit_code: ExitCode
    run: Run


def write_verdict(path: Path, pull_request: int, run: Run, code: ExitCode) -> None:
    # A comment has no use for the samples, which are most of a run.
    shards = tuple(
        replace(
            shard,
            results=tuple(
                replace(r, measurements=tuple(replace(m, samples=()) for m in r.measurements))
                for r in shard.results
            ),
        )
        for shard in run.shards
    )
    verdict = TypeAdapter(_Verdict).dump_python(_Verdict(pull_request, code, Run(run.info, shards)))
    write_whole(path, json.dumps(verdict, default=str).encode())


def post_file(path: Path) -> str:
    """Comment and set the status; return a line that says what was done."""
    try:
        verdict = TypeAdapter(_Verdict).validate_python(
            json.loads(read_file(path, str(path), _MOST_BYTES))
        )
    except (ValueError, RecursionError):
        raise InputError(f"{path} is no verdict of this version of benchgate") from None
    event, repository = read_event(), os.environ.get("GITHUB_REPOSITORY", "")
    token, number = os.environ.get("GITHUB_TOKEN", ""), verdict.pull_request
    if measuring := event.get("workflow_run"):
        head = measuring["head_sha"]
    elif pull := event.get("pull_request"):
        head = pull["head"]["sha"]
    else:
        raise InputError("run this on the event pull_request or workflow_run")
    with closing(GitHubApi(api_url(), token)) as api:
        current = with_retries(lambda: api.call("GET", f"repos/{repository}/pulls/{number}"))
    if current["head"]["sha"] != head:
        return f"Posted nothing, as the head of pull request {number} is not {head[:12]}."
    publish_to_github(
        verdict.run,
        repository=repository,
        pull_request=number,
        commit=head,
        exit_code=verdict.exit_code,
        token=token,
        api_url=api_url(),
        page=os.environ.get("BENCHGATE_PAGE_URL", ""),
    )
    return f"Commented on pull request {number}, and set the status of {head[:12]}."


if __name__ == "__main__":
    try:
        print(post_file(Path(sys.argv[1])))
    except BenchgateError as error:
        print(f"benchgate: {one_line(str(error))}", file=sys.stderr)
        sys.exit(error.exit_code)
