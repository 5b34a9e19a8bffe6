"""Telling a pull request that its deployed run stopped, so that an older verdict does not stand."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from benchgate.environment.revision import read_revision
from benchgate.errors import BenchgateError
from benchgate.fleet.clone import Clone
from benchgate.fleet.collecting import nothing_measured
from benchgate.fleet.orders import Order, Request
from benchgate.fleet.settings import Settings
from benchgate.pipeline.publishing import post_to_github
from benchgate.records.job import Job


def commented_on(request: Request) -> int | None:
    """Some of the cases are no verdict on a pull request, and must not replace one."""
    wanted = os.environ.get("GITHUB_TOKEN") and request.pull_request and not request.keywords
    return request.pull_request if wanted else None


@contextmanager
def report_abort(
    pull_request: int | None, settings: Settings, order: Callable[[], Order]
) -> Iterator[None]:
    try:
        yield
    except BenchgateError as error:
        if pull_request:
            with suppress(BenchgateError):  # The first error is the one to show.
                _tell(pull_request, settings, order(), error)
        raise


def _tell(pull_request: int, settings: Settings, order: Order, error: BenchgateError) -> None:
    head = read_revision(Clone(settings.repository).folder, order.head or "HEAD")
    if head and not order.head:
        head = replace(head, dirty=True)  # It names the repository, and its commit gets no status.
    run = nothing_measured(order, str(error))
    post_to_github(Job(pull_request=pull_request), run, head, error.exit_code)
