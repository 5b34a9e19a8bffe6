"""A bar on the run's page."""

import contextlib
from typing import cast
from uuid import UUID

import httpx
from prefect.artifacts import create_progress_artifact, update_progress_artifact

SECONDS_BETWEEN_UPDATES = 5
"""Each costs the server work, on what may be the machine that is being measured."""


class ProgressBar:
    def __init__(self) -> None:
        self._id = cast(UUID, create_progress_artifact(0.0, description="Starting"))
        self._shown = (0, "Starting")

    def show(self, percent: float, description: str) -> None:
        if (round(percent), description) != self._shown:
            self._shown = round(percent), description
            with contextlib.suppress(httpx.HTTPError):  # Measuring outlasts a server's restart.
                update_progress_artifact(self._id, float(round(percent)), description)
