"""The processes of ``benchgate up``: a server and its workers, on one machine."""

import contextlib
import ipaddress
import os
import signal
import socket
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


def server_variables(host: str, port: int, folder: Path) -> dict[str, str]:
    """Check that the server can and may listen there, and give what points our processes at it."""
    try:
        address = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        raise InputError(f'--host takes an IP address, such as 0.0.0.0, not "{host}"') from None
    auth = os.environ.get("PREFECT_SERVER_API_AUTH_STRING")
    if not address.is_loopback and not auth:
        raise InputError(
            f"anyone who reached {host} could run code on the agents; first set "
            "PREFECT_SERVER_API_AUTH_STRING to user:password"
        )
    family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
    try:
        socket.create_server((str(address), port), family=family).close()
    except OSError as error:
        raise InputError(
            f"cannot listen on {host}:{port}: {os.strerror(error.errno or 0)}; give --port"
        ) from None
    reached = (
        str(address)
        if not address.is_unspecified
        else "::1"
        if address.version == 6
        else "127.0.0.1"
    )
    origin = str(httpx.URL(scheme="http", host=reached, port=port))
    return {
        "PREFECT_API_URL": f"{origin}/api",
        # By default, any page in the user's browser could call the API.
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": origin,
        "PREFECT_HOME": str(folder / "prefect"),
        "PREFECT_SERVER_API_HOST": str(address),
        "PREFECT_SERVER_API_PORT": str(port),
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        # By default the UI is unpacked among Prefect's own files, which may be read-only.
        "PREFECT_UI_STATIC_DIRECTORY": str(folder / "prefect" / "ui"),
    } | ({"PREFECT_API_AUTH_STRING": auth} if auth else {})


def server_answers() -> bool:
    with contextlib.suppress(httpx.TransportError):
        return httpx.get(f"{os.environ['PREFECT_API_URL']}/health", trust_env=False).is_success
    return False


class Services:
    """Stops its processes last first, so that workers can still tell the server how runs ended."""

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
