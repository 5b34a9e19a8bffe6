"""Ending a flow's process once nobody wants it. Prefect lets it outlive its worker and parent."""

import contextlib
import os
import signal
import threading
import time
from collections.abc import Iterator
from uuid import UUID

import httpx
import psutil
from prefect.client.orchestration import get_client
from prefect.exceptions import ObjectNotFound

WORKER_VARIABLE = "BENCHGATE_WORKER_PID"

_LOOKS_BETWEEN_REQUESTS = 10
_GRACE_SECONDS = 30


@contextlib.contextmanager
def tethered(*runs: UUID) -> Iterator[None]:
    """Stop this process if its worker dies, or the server has one of ``runs`` as ended."""
    done = threading.Event()
    worker = os.environ.get(WORKER_VARIABLE)

    def watch() -> None:
        looks = 0
        while not done.wait(1):
            orphaned = worker and int(worker) not in (p.pid for p in psutil.Process().parents())
            looks += 1
            asks = looks % _LOOKS_BETWEEN_REQUESTS == 0
            if orphaned or (asks and _has_ended(runs)):
                os.kill(os.getpid(), signal.SIGTERM)
                time.sleep(_GRACE_SECONDS)
                os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _has_ended(runs: tuple[UUID, ...]) -> bool:
    try:
        with get_client(sync_client=True) as client:
            states = [client.read_flow_run(run).state for run in runs]
    except ObjectNotFound:
        return True
    except (httpx.HTTPError, RuntimeError):
        return False  # Measuring goes on while the server restarts.
    return any(state and state.is_final() for state in states)
