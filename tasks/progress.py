"""A bar on the run's page."""

import contextlib
from typing import cast
from uuid import UUID

import httpx
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings

SECONDS_BETWEEN_UPDATES = 5
"""Each costs the server work, on what may be the machine that is being measured."""


class ProgressBar:
    def __init__(self) -> None:
        self._id: UUID | None = None
        self._shown: tuple[int, str] | None = None

    def show(self, percent: float, description: str) -> None:
        if (shown := (round(percent), description)) == self._shown:
            return
        # Waiting for a server that is down would use up a comparison's budget.
        impatient = temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 2 if percent >= 100 else 0})
        with contextlib.suppress(httpx.HTTPError), impatient:
            if self._id is None:
                self._id = cast(UUID, create_progress_artifact(shown[0], description=description))
            else:
                update_progress_artifact(self._id, shown[0], description)
            self._shown = shown
