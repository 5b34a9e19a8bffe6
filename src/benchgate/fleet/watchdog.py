"""Ending a flow's process once nobody wants it. Prefect lets it outlive its worker and parent."""

import contextlib
import os
import signal
import threading
import time
from collections.abc import Iterator
from typing import Any
from uuid import UUID

import httpx
import psutil
from prefect import State
from prefect.client.orchestration import get_client
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled

WORKER_VARIABLE = "BENCHGATE_WORKER_PID"

_LOOKS_BETWEEN_REQUESTS = 10
_CANCELLING_REQUESTS = 6
"""After a server's restart, a worker may no longer hear that a run of its own is cancelled."""
_GRACE_SECONDS = 30


@contextlib.contextmanager
def watchdog(*runs: UUID) -> Iterator[None]:
    """Stop this process if its worker dies, or the server has one of ``runs`` as ended."""
    done = threading.Event()
    worker = os.environ.get(WORKER_VARIABLE)

    def watch() -> None:
        looks = cancelling = 0
        while not done.wait(1):
            orphaned = worker and int(worker) not in (p.pid for p in psutil.Process().parents())
            looks += 1
            states = _states(runs) if looks % _LOOKS_BETWEEN_REQUESTS == 0 else []
            cancelling += any(state.is_cancelling() for state in states)
            if orphaned or cancelling > _CANCELLING_REQUESTS or any(s.is_final() for s in states):
                os.kill(os.getpid(), signal.SIGTERM)
                time.sleep(_GRACE_SECONDS)
                os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _states(runs: tuple[UUID, ...]) -> list[State[Any]]:
    try:
        with get_client(sync_client=True) as client:
            return [state for run in runs if (state := client.read_flow_run(run).state)]
    except ObjectNotFound:
        return [Cancelled()]
    except (httpx.HTTPError, RuntimeError):
        return []  # Measuring goes on while the server restarts.
