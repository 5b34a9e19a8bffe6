"""GitHub's REST API: paging, retries and errors."""

import json
import re
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import httpx
import tenacity

from benchgate.errors import InfrastructureError, InputError
from benchgate.reports.text import one_line, shortened

T = TypeVar("T")

_TRIES = 4
_LONGEST_WAIT = 120.0
_UNSTATED_RATE_LIMIT_WAIT = 60.0
_ADVICE = {
    301: "the repository has moved; set GITHUB_REPOSITORY to its new name",
    401: "check that GITHUB_TOKEN is valid and has not expired",
    403: "the token needs `pull-requests: write` and `statuses: write`, "
    "which a workflow for a fork's pull request does not get",
    404: "check the repository, the pull request's number, and that the token can see them",
    422: "a status needs a commit that has been pushed, and a comment must fit the size limit",
}


class RefusedError(InfrastructureError):
    """GitHub gave an answer that asking again will not change."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class _TransientError(InfrastructureError):
    def __init__(self, message: str, wait: float = 0.0) -> None:
        super().__init__(message)
        self.wait = wait


def with_retries(action: Callable[[], T]) -> T:
    """Call ``action``, and call it again after a passing failure.

    All of it is repeated, so an action that looks before it writes never writes twice.
    """
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(_TransientError),
        stop=tenacity.stop_after_attempt(_TRIES),
        wait=_wait,
        reraise=True,
    )
    try:
        return retrying(action)
    except _TransientError as error:
        raise InfrastructureError(f"{error}; gave up after {_TRIES} attempts") from None


def _wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = error.wait if isinstance(error, _TransientError) else 0.0
    return max(asked, 2.0 ** (state.attempt_number - 1))


class GitHubApi:
    def __init__(self, api_url: str, token: str) -> None:
        self._token = token.strip()
        # Check the token here: httpx would quote an illegal header, token and all, in its error.
        if not re.fullmatch(r"[!-~]+", self._token):
            raise InputError("GITHUB_TOKEN is empty or has characters that no token has")
        self._client = httpx.Client(
            base_url=_checked_url(api_url),
            timeout=30.0,
            headers={
                "Accept": "application/vnd.github+json",
                "Authorization": f"Bearer {self._token}",
                "User-Agent": "benchgate",
                "X-GitHub-Api-Version": "2022-11-28",
            },
        )

    def close(self) -> None:
        self._client.close()

    def call(self, method: str, path: str, body: dict[str, str] | None = None) -> dict[str, Any]:
        return self._parsed(self._send(method, path, body), dict)

    def listing(self, path: str) -> Iterator[dict[str, Any]]:
        """Yield the items of every page of a list."""
        url: str | None = f"{path}?per_page=100"
        seen = set()
        while url and url not in seen:
            seen.add(url)
            response = self._send("GET", url, None)
            yield from self._parsed(response, list)
            url = response.links.get("next", {}).get("url")
            # Refuse a link to another address, which would be sent the token.
            if url and not url.lower().startswith(str(self._client.base_url).lower()):
                raise InfrastructureError(
                    f"GitHub's next page of {path} is outside {self._client.base_url}, "
                    "so it was not followed; check GITHUB_API_URL"
                )

    def _send(self, method: str, url: str, body: dict[str, str] | None) -> httpx.Response:
        request = self._client.build_request(method, url, json=body)
        what = f"{method} {request.url.path}"
        try:
            response = self._client.send(request)
        except httpx.RequestError as error:
            message = f"no answer from GitHub at {request.url.host} to {what}: {error!r}"
            raise _TransientError(self._redacted(message)) from None
        if response.is_success:
            return response
        status = response.status_code
        message = self._redacted(f"GitHub answered {status} to {what}: {_error_message(response)}")
        if response.is_server_error:
            raise _TransientError(message)
        wait = _rate_limit_wait(response)
        if wait is None:
            advice = _ADVICE.get(status, "check GITHUB_API_URL and GITHUB_REPOSITORY")
            raise RefusedError(f"{message}; {advice}", status)
        if wait > _LONGEST_WAIT:
            raise InfrastructureError(f"{message}; try again in {wait / 60:.0f} minutes")
        raise _TransientError(message, wait)

    def _parsed(self, response: httpx.Response, expected: type[T]) -> T:
        content = _content(response)
        if not isinstance(content, expected):
            message = f"the answer from {response.url} is not GitHub's JSON; check GITHUB_API_URL"
            raise InfrastructureError(self._redacted(message))
        return content

    def _redacted(self, message: str) -> str:
        """Return the message as one short line, without the token."""
        return shortened(one_line(message.replace(self._token, "***")), 600)


def _checked_url(api_url: str) -> httpx.URL:
    # The address is not quoted back, as it may hold a password.
    problem = InputError(
        "GITHUB_API_URL must be an http or https address with no credentials or query, "
        "such as https://api.github.com"
    )
    try:
        url = httpx.URL(api_url)
    except httpx.InvalidURL:
        raise problem from None
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query:
        raise problem
    return url


def _content(response: httpx.Response) -> object:
    try:
        return json.loads(response.text)
    except ValueError:
        return None


def _error_message(response: httpx.Response) -> str:
    content = _content(response)
    if not isinstance(content, dict):
        return response.reason_phrase
    message = str(content.get("message", response.reason_phrase))
    errors = content.get("errors") or []
    details = [
        str(error.get("message", error) if isinstance(error, dict) else error)
        for error in (errors if isinstance(errors, list) else [errors])
    ]
    return f"{message} ({'; '.join(details)})" if details else message


def _rate_limit_wait(response: httpx.Response) -> float | None:
    """Return the seconds that a rate limit asks us to wait, or None for any other refusal."""
    if response.status_code not in (403, 429):
        return None
    headers = response.headers
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return float(reset) - time.time() + 1
    if response.status_code == 429 or "rate limit" in _error_message(response).lower():
        return _UNSTATED_RATE_LIMIT_WAIT
    return None
