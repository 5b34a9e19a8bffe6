"""Prefect's process worker, as the control side and the agents run it."""

import asyncio
import contextlib
import os
import shlex
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import filelock
import httpx
from prefect.workers.process import ProcessJobConfiguration, ProcessWorker

from benchgate.disk import HOME_VARIABLE, home
from benchgate.errors import InfrastructureError, InputError
from benchgate.execution.workspace.folder import make_home
from benchgate.fleet.watchdog import WORKER_VARIABLE

HEARTBEAT_SECONDS = 5
"""The server takes a worker for dead after three of these."""
_RETRIES = {"PREFECT_CLIENT_MAX_RETRIES": "8"}
"""Makes a run wait eight minutes for the server. By default it crashes after one."""


class _FixedJob(ProcessJobConfiguration):
    @classmethod
    async def from_template_and_values(cls, *_: Any, **__: Any) -> Self:
        """Ignore job variables, through which a run could choose the command or the store."""
        # -P keeps the worker's folder off the path, where a `tasks.py` could shadow an import.
        command = shlex.join([sys.executable, "-P", "-m", "prefect.engine"])
        return cls(command=command, working_dir=Path.cwd(), env=dict(_RETRIES))


@contextlib.contextmanager
def working_in(folder: Path) -> Iterator[None]:
    """Change into the worker's folder and lock it. Only ``.benchgate`` in it is written to."""
    folder.mkdir(parents=True, exist_ok=True)
    # Hide any repository around the folder from git: its commit is not the one measured.
    os.environ["GIT_CEILING_DIRECTORIES"] = str(folder.resolve().parent)
    os.environ.pop(HOME_VARIABLE, None)  # Or the workers of one machine would share a folder.
    with contextlib.chdir(folder):
        make_home()
        try:
            lock = filelock.FileLock(home() / "worker.lock").acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"a worker already runs in {folder}; give this one --name") from None
        with lock:
            yield


def serve(pool: str, name: str, queues: list[str] | None, limit: int | None) -> None:
    """Take runs until SIGINT or SIGTERM."""
    os.environ[WORKER_VARIABLE] = str(os.getpid())
    worker = ProcessWorker(
        pool,
        queues,
        name,
        create_pool_if_not_found=False,
        limit=limit,
        heartbeat_interval_seconds=HEARTBEAT_SECONDS,
    )
    worker.job_configuration = _FixedJob

    async def work() -> None:
        task = asyncio.create_task(worker.start(printer=lambda *_: None))
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        with contextlib.suppress(asyncio.CancelledError):
            await task

    try:
        asyncio.run(work())
    except* (RuntimeError, httpx.HTTPError):
        raise InfrastructureError(
            "the Prefect server no longer answers this worker; check the server, PREFECT_API_URL "
            "and PREFECT_API_AUTH_STRING, and start the worker again"
        ) from None
