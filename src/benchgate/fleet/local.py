"""The processes of ``benchgate up``: a server and its workers, on one machine."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

import filelock
import httpx

from benchgate.errors import InfrastructureError, InputError
from benchgate.harness.processes import die_with_parent, signal_group

_START_SECONDS = 300
_STOP_SECONDS = 20


def server_answers() -> bool:
    with contextlib.suppress(httpx.TransportError):
        return httpx.get(f"{os.environ['PREFECT_API_URL']}/health", trust_env=False).is_success
    return False


class Services:
    """The running processes. They stop in reverse order, so workers can still reach the server."""

    def __init__(self, logs: Path) -> None:
        self._logs = logs
        self._lock = filelock.FileLock(logs / "up.lock")
        self._processes: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        self._logs.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            raise InputError("`benchgate up` already runs in this folder") from None
        return self

    def __exit__(self, *_: object) -> None:
        for process in reversed(self._processes.values()):
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_STOP_SECONDS)
            signal_group(process.pid, signal.SIGKILL)
            process.wait()

    def start(self, name: str, module: str, *arguments: str, without: str = "") -> None:
        """Start a Python module as a service. The variable named ``without`` is kept from it."""
        with (self._logs / f"{name}.log").open("wb") as log:
            self._processes[name] = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", module, *arguments],
                env={key: value for key, value in os.environ.items() if key != without},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                preexec_fn=die_with_parent,
            )

    def wait_until(self, ready: Callable[[], bool], what: str) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not ready():
            if time.monotonic() > deadline:
                raise InfrastructureError(f"{what} did not start; see the logs in {self._logs}")
            self.pause(0.5)

    def pause(self, seconds: float) -> None:
        """Sleep, and raise if any of the processes has stopped."""
        time.sleep(seconds)
        for name, process in self._processes.items():
            if process.poll() is not None:
                log = self._logs / f"{name}.log"
                last = (log.read_text(errors="replace").strip().splitlines() or ["no output"])[-1]
                raise InfrastructureError(f"the {name} stopped: {last}\nIts log is {log}")
