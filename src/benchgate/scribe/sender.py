"""Posts one batch, with retries, without letting the token out."""

import json
import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

import httpx
import tenacity

from benchgate.scribe.encoding import Entry
from benchgate.scribe.endpoint import Endpoint

TIMEOUT_SECONDS = 2.4
_ATTEMPTS = 4
_UNANSWERED_SECONDS = 4.0
_LONGEST_RETRY_AFTER = 30.0
_BACKOFF = tenacity.wait_exponential(multiplier=0.2)
# httpx logs each URL, and httpcore each response's headers, in which a redirect repeats the URL.
_REVEALING_LOGGERS = ("httpx", "httpcore.http11")


@dataclass(frozen=True)
class Failure:
    """A value, since httpx's exceptions carry the request's URL, and so the token."""

    problem: str
    transient: bool
    retry_after: float = 0.0


@contextmanager
def open_sender(endpoint: Endpoint) -> Iterator[Callable[[Sequence[Entry]], Failure | None]]:
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_result(lambda failure: bool(failure and failure.transient)),
        wait=lambda state: max(_failure(state).retry_after, _BACKOFF(state)),
        stop=_given_up,
        retry_error_callback=_failure,
    )
    with _without_http_logs(), httpx.Client(timeout=TIMEOUT_SECONDS) as client:
        yield lambda entries: retrying(_post, client, endpoint, entries)


def _post(client: httpx.Client, endpoint: Endpoint, entries: Sequence[Entry]) -> Failure | None:
    try:
        response = client.send(_request(client, endpoint, entries))
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        transient = isinstance(error, httpx.TransportError)
        problem = (
            "did not answer" if isinstance(error, httpx.ReadTimeout) else "could not be reached"
        )
        return Failure(f"{problem} ({type(error).__name__})", transient)
    if response.is_success:
        return None
    status = response.status_code
    # Neither the body nor the server's reason phrase is shown: either may quote the request.
    problem = f"answered {status} {httpx.codes.get_reason_phrase(status)}".strip()
    if status in (401, 403):
        problem += " (check SCRIBE_GRAPHQL_ACCESS_TOKEN)"
    return Failure(problem, status in (408, 429) or status >= 500, _retry_after(response))


def _request(client: httpx.Client, endpoint: Endpoint, entries: Sequence[Entry]) -> httpx.Request:
    url = httpx.URL(endpoint.url)
    if endpoint.format == "jsonl":
        headers = {"Content-Type": "application/x-ndjson"}
        if endpoint.token:
            headers["Authorization"] = f"Bearer {endpoint.token}"
        body = "".join(entry.json_line() for entry in entries)
    else:
        headers = {"Content-Type": "application/json"}
        url = url.copy_set_param("structured", "true")
        if endpoint.token:
            url = url.copy_set_param("access_token", endpoint.token)
        logs = [{"category": "UNUSED", "message": entry.message()} for entry in entries]
        body = json.dumps({"logs": logs})
    return client.build_request("POST", url, headers=headers, content=body)


def _retry_after(response: httpx.Response) -> float:
    header = response.headers.get("Retry-After", "")
    try:
        if header.isdecimal():
            return float(header)
        return parsedate_to_datetime(header).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0.0


def _given_up(state: tenacity.RetryCallState) -> bool:
    unanswered = (state.seconds_since_start or 0.0) - state.idle_for
    return (
        state.attempt_number >= _ATTEMPTS
        or unanswered > _UNANSWERED_SECONDS
        or _failure(state).retry_after > _LONGEST_RETRY_AFTER
    )


def _failure(state: tenacity.RetryCallState) -> Failure:
    assert state.outcome is not None
    failure: Failure = state.outcome.result()
    return failure


@contextmanager
def _without_http_logs() -> Iterator[None]:
    sender = threading.get_ident()

    def from_another_thread(_: logging.LogRecord) -> bool:
        return threading.get_ident() != sender

    for name in _REVEALING_LOGGERS:
        logging.getLogger(name).addFilter(from_another_thread)
    try:
        yield
    finally:
        for name in _REVEALING_LOGGERS:
            logging.getLogger(name).removeFilter(from_another_thread)
