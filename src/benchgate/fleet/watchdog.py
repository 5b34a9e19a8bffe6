"""Ending a flow's process when its worker or its parent flow run ends, which Prefect does not."""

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

_SECONDS_BETWEEN_REQUESTS = 10
_MOST_SEEN_CANCELLING = 6
"""How many times a run may be seen Cancelling before it stops itself. After the server restarts,
its worker may never hear of the cancellation."""
_GRACE_SECONDS = 30


@contextlib.contextmanager
def watchdog(*runs: UUID) -> Iterator[None]:
    """Stop this process if its worker dies, or the server has one of ``runs`` as ended."""
    done = threading.Event()
    worker = os.environ.get(WORKER_VARIABLE)

    def watch() -> None:
        seconds = cancelling = 0
        while not done.wait(1):
            orphaned = worker and int(worker) not in (p.pid for p in psutil.Process().parents())
            seconds += 1
            states = _states(runs) if seconds % _SECONDS_BETWEEN_REQUESTS == 0 else []
            cancelling += any(state.is_cancelling() for state in states)
            if orphaned or cancelling > _MOST_SEEN_CANCELLING or any(s.is_final() for s in states):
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
