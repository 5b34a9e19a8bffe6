"""What a flow run's page shows: a progress bar, the report, and a link to the history."""

import contextlib
import math
import time
from typing import cast
from uuid import UUID

import httpx
from prefect import get_run_logger
from prefect.artifacts import (
    create_link_artifact,
    create_markdown_artifact,
    create_progress_artifact,
    update_progress_artifact,
)
from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings

from benchgate.fleet.variables import site_url
from benchgate.records.run import Run, Shard
from benchgate.reports.markdown import run_markdown
from benchgate.reports.text import one_line
from benchgate.tasks.publishing import REPORT_ARTIFACT

_REPORT_BYTES = 500_000
_SECONDS_BETWEEN_UPDATES = 5
"""Updates are rare because the server may share the machine that is being measured."""


def show_report(run: Run, key: str) -> None:
    markdown = run_markdown(run, _REPORT_BYTES)
    create_markdown_artifact(markdown, key=key, description=run.info.id)
    # One link a flow run: a night's comparison comes after its own report.
    if key == REPORT_ARTIFACT and (site := site_url()):
        create_link_artifact(site, "The history", "benchgate-history", description=site)


class ProgressBar:
    def __init__(self) -> None:
        self._id: UUID | None = None
        self._shown: tuple[int, str] | None = None
        self._updated_at = -math.inf

    def is_due(self) -> bool:
        """Return whether enough time has passed since the last update."""
        return time.monotonic() - self._updated_at >= _SECONDS_BETWEEN_UPDATES

    def stop(self) -> None:
        """Say that the work ended early, unless the bar is full or was never shown."""
        if self._shown and self._shown[0] < 100:
            self.show(self._shown[0], "Stopped")

    def show(self, percent: float, description: str) -> None:
        self._updated_at = time.monotonic()
        if (shown := (round(percent), description)) == self._shown:
            return
        # Retry only the last update: waiting for the server would use up a comparison's budget.
        retries = temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 2 if percent >= 100 else 0})
        with contextlib.suppress(httpx.HTTPError), retries:
            if self._id is None:
                self._id = cast(UUID, create_progress_artifact(shown[0], description=description))
            else:
                update_progress_artifact(self._id, shown[0], description)
            self._shown = shown


class ShardProgress(ProgressBar):
    """Shows the progress of measuring in the bar and in the log."""

    def update(self, text: str, done: int, total: int) -> None:
        if self.is_due():
            get_run_logger().info("[%d/%d] %s", done, total, one_line(text))
            self.show(100 * done / max(total, 1), f"Step {done + 1} of {total} in this pass")

    def finish(self, _: Shard) -> None:
        self.show(100, "Measured")
