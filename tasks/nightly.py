"""The stages that follow a night's measuring: announcing regressions, and writing the site."""

import logging
import uuid
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.events import emit_event

from benchgate.disk import spool_folder
from benchgate.fleet.variables import site_url
from benchgate.history.records import Regression
from benchgate.history.review import Review, announcement
from benchgate.pipeline.nightly import review_night, write_site
from benchgate.records.run import Run
from benchgate.reports.history.review import review_markdown, review_message
from benchgate.reports.history.series import describe_regression, next_steps
from benchgate.scribe.delivery import deliver
from benchgate.store.location import open_store
from benchgate.tasks.stage import stage

EVENT = "benchgate.regression.confirmed"

_MOST_IN_EVENT = 50


@stage(retries=2)
def announce(
    store_url: str,
    suite_path: str,
    run: Run,
    paired: Run | None,
    bisect: Callable[[Sequence[Regression]], Iterable[Regression]],
) -> Review:
    tell = partial(_show_review, store_url)
    return review_night(open_store(store_url), suite_path, run, paired, tell, bisect)


@stage(retries=2)
def publish_history(store_url: str, checkout: Path) -> None:
    """Write the history site and send the queued scribe entries.

    This is a task of its own so that retrying it does not announce the regressions again.
    """
    try:
        location = write_site(open_store(store_url), checkout, get_run_logger().warning)
        get_run_logger().info("The history is at %s", site_url() or location)
    finally:
        deliver(spool_folder(), patient=True)


def _show_review(store_url: str, review: Review) -> None:
    """Put the review on the flow run's page, and emit an event if it has new regressions."""
    key = "benchgate-regressions" if review.announced else "benchgate-nightly"
    create_markdown_artifact(review_markdown(review, store_url), key=key, description=review.run_id)
    level = logging.WARNING if review.announced else logging.INFO
    get_run_logger().log(level, "%s", review_message(review) or "No new regression.")
    if not review.announced:
        return
    # One event a night: a commit that slows a thousand cases must not send a thousand messages.
    listed, suite_branch = review.announced[:_MOST_IN_EVENT], review.announced[0].suite_branch
    emit_event(
        EVENT,
        {
            "prefect.resource.id": f"benchgate.suite.{suite_branch.suite}",
            "prefect.resource.name": suite_branch.suite,
            "benchgate.branch": suite_branch.branch or "",
        },
        id=uuid.uuid5(uuid.NAMESPACE_OID, " ".join(found.id for found in review.announced)),
        payload={
            "run_id": review.run_id,
            "count": len(review.announced),
            "summary": "\n".join(map(_summary, listed)),
            "regressions": [announcement(found) for found in listed],
        },
    )


def _summary(found: Regression) -> str:
    lines = announcement(found)["lines"].splitlines()
    return "\n  ".join(filter(None, [describe_regression(found), *lines, *next_steps(found)]))
