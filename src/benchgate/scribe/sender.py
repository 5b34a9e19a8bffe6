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

_TRIES = 4
_LONGEST_RETRY_AFTER = 30.0
_BACKOFF = tenacity.wait_exponential(multiplier=0.2)
# httpx logs each URL, and httpcore each response's headers, in which a redirect repeats the URL.
_REVEALING_LOGGERS = ("httpx", "httpcore.http11")


@dataclass(frozen=True)
class Failure:
    """Why a batch was not accepted. It replaces httpx's exceptions, whose URL holds the token."""

    problem: str
    transient: bool
    retry_after: float = 0.0
    refused: bool = False
    """The endpoint objected to the content, so it may accept a part of the batch."""


@contextmanager
def open_sender(
    endpoint: Endpoint, seconds: float
) -> Iterator[Callable[[Sequence[Entry]], Failure | None]]:
    """Yield a function that posts a batch, with retries, and returns its failure or None.

    Retries stop once the batch has waited ``seconds`` on the endpoint. So a request that timed out
    is not repeated: a slow endpoint would take every copy, and answer none.
    """
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_result(lambda failure: bool(failure and failure.transient)),
        wait=lambda state: max(_failure(state).retry_after, _BACKOFF(state)),
        stop=lambda state: _given_up(state, seconds),
        retry_error_callback=_failure,
    )
    with _without_http_logs(), httpx.Client(timeout=seconds) as client:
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
    transient = status in (408, 429) or status >= 500
    return Failure(problem, transient, _retry_after(response), refused=status in (400, 413, 422))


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


def _given_up(state: tenacity.RetryCallState, seconds: float) -> bool:
    unanswered = (state.seconds_since_start or 0.0) - state.idle_for
    return (
        state.attempt_number >= _TRIES
        or unanswered >= seconds
        or _failure(state).retry_after > _LONGEST_RETRY_AFTER
    )


def _failure(state: tenacity.RetryCallState) -> Failure:
    assert state.outcome is not None
    failure: Failure = state.outcome.result()
    return failure


@contextmanager
def _without_http_logs() -> Iterator[None]:
    """Drop this thread's HTTP log records, which would show the token in the URL."""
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
