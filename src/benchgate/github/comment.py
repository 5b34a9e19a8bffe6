"""A run on GitHub: one comment for each pull request and suite, and a commit status."""

import hashlib
import os
import re
from collections.abc import Callable
from contextlib import closing
from typing import Any

from benchgate.errors import ExitCode, InfrastructureError, InputError
from benchgate.github.api import GitHubApi, RefusedError, with_retries
from benchgate.records.run import Run
from benchgate.reports.markdown import run_markdown
from benchgate.reports.summary import run_outcome
from benchgate.reports.text import one_line

_API_URL = "https://api.github.com"
_COMMENT_LIMIT = 65_536
_DESCRIPTION_LIMIT = 140
_SUITE_LIMIT = 100
_STATES = {
    ExitCode.OK: "success",
    ExitCode.GATE_FAILED: "failure",
    ExitCode.CASE_FAILED: "failure",
    ExitCode.BAD_INPUT: "error",
    ExitCode.INFRASTRUCTURE: "error",
}


def api_url() -> str:
    return os.environ.get("GITHUB_API_URL") or _API_URL


def publish_to_github(
    run: Run,
    *,
    repository: str,
    pull_request: int | None,
    commit: str | None,
    exit_code: ExitCode,
    token: str,
    api_url: str = _API_URL,
    page: str | None = None,
) -> None:
    """Comment on the pull request and set a status on the commit, where each is given.

    Each is tried even if the other fails, since a token may be allowed only one of them.
    ``page`` is None if readers can reach the run's store. If the store ends with its CI job, it is
    the address of the HTML report, or "" if there is none.
    """
    if not re.fullmatch(r"[\w-][\w.-]*/(?!\.\.?$)[\w.-]+", repository, re.ASCII):
        raise InputError("the GitHub repository must be given as owner/name in GITHUB_REPOSITORY")
    if pull_request is not None and pull_request < 1:
        raise InputError(f"{pull_request} is not a pull request's number; they start at 1")
    if commit is not None and not re.fullmatch(r"[0-9a-fA-F]{7,64}", commit):
        raise InputError(f"a commit status needs a commit's hash, not {commit!r}")
    with closing(GitHubApi(api_url, token)) as api:
        actions: list[Callable[[], object]] = []
        if commit is not None:
            status = _status(run, exit_code) | ({"target_url": page} if page else {})
            actions.append(
                lambda: api.call("POST", f"repos/{repository}/statuses/{commit}", status)
            )
        if pull_request is not None:
            # The API is at api.HOST, or on Enterprise Server at HOST/api/v3.
            server = api_url.rstrip("/").removesuffix("/api/v3").replace("://api.", "://", 1)
            site = f"{server}/{repository}"
            actions.append(lambda: _write_comment(api, run, repository, pull_request, site, page))
        problems = []
        for action in actions:
            try:
                with_retries(action)
            except InfrastructureError as error:
                problems.append(str(error))
    if problems:
        raise InfrastructureError("\n".join(problems))


def _status(run: Run, exit_code: ExitCode) -> dict[str, str]:
    state = _STATES[exit_code]
    description = str(run_outcome(run))
    if state == "error":
        description = f"Did not finish (exit code {exit_code:d}). {description}"
    return {
        "state": state,
        "context": f"benchgate/{_fitted(run.info.suite, _SUITE_LIMIT)}",
        "description": _fitted(description, _DESCRIPTION_LIMIT),
    }


def _fitted(text: str, limit: int) -> str:
    """Return one line of at most ``limit`` characters, with emoji escaped: GitHub refuses them."""
    line = re.sub(r"[\U00010000-\U0010ffff]", lambda match: ascii(match[0])[1:-1], one_line(text))
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def _write_comment(
    api: GitHubApi, run: Run, repository: str, pull_request: int, site: str, page: str | None
) -> None:
    """Edit our comment for the run's suite, or post it if there is none yet."""
    # The marker holds a digest of the suite's name, which could itself close the HTML comment.
    digest = hashlib.sha256(ascii(run.info.suite).encode()).hexdigest()[:16]
    marker = f"<!-- benchgate:{digest} -->"
    link = f"\n[The whole report, with flame graphs]({page})\n" if page else ""
    room = _COMMENT_LIMIT - len(marker) - len(link) - 1
    content = {"body": f"{marker}\n{run_markdown(run, room, site, stored=page is None)}{link}"}
    comments = f"repos/{repository}/issues/{pull_request}/comments"
    for comment in api.listing(comments):
        if (comment.get("body") or "").startswith(marker) and _is_ours(api, comment):
            api.call("PATCH", f"repos/{repository}/issues/comments/{comment['id']}", content)
            return
    api.call("POST", comments, content)


def _is_ours(api: GitHubApi, comment: dict[str, Any]) -> bool:
    """Return whether the token's owner wrote the comment. Anyone can copy the marker."""
    author = comment.get("user") or {}
    try:
        return bool(author.get("login") == api.call("GET", "user").get("login"))
    except RefusedError as error:
        if error.status != 403:
            raise
        # Accept any bot: an app's token, as Actions hands out, may not look up its own name.
        return bool(author.get("type") == "Bot")
