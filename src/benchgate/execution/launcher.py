"""The small process that runs builds and clients (this module, as a script), and the handle on it.

The launcher ends all that a program started once the program exits, its time is up, or the socket
closes, which also happens when benchgate is killed. It is small because forking the supervisor
would cost more than a quick client.
"""

import contextlib
import mmap
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from benchgate.errors import InfrastructureError
from benchgate.harness import processes
from benchgate.harness.serving.channel import Channel


@dataclass(frozen=True)
class Exit:
    code: int | None = None
    """Below zero for a signal; None if it timed out or did not start."""
    seconds: float = 0.0
    error: str = ""
    """Why it did not start."""


class Launcher:
    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        self._channel = Channel(ours)
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                start_new_session=True,
            )

    def run(
        self, argv: Sequence[str], folder: str, env: Mapping[str, str], log: str, timeout: float
    ) -> Exit:
        try:
            self._channel.send(
                {"argv": argv, "folder": folder, "env": env, "log": log, "timeout": timeout}
            )
            return Exit(**self._channel.receive())
        except BaseException as error:
            self.close()
            if isinstance(error, EOFError | OSError):
                raise InfrastructureError("the process that starts programs was killed") from None
            raise

    def close(self) -> None:
        self._channel.close()
        self._process.wait()


def _serve() -> None:
    processes.adopt_orphans()
    channel = Channel(socket.socket(fileno=0))
    woken, wake = socket.socketpair()
    wake.setblocking(False)
    signal.set_wakeup_fd(wake.fileno(), warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            channel.send(vars(_run(channel, woken, **channel.receive())))


def _run(
    channel: Channel, woken: socket.socket, argv: list[str], timeout: float, **where: Any
) -> Exit:
    started = mmap.mmap(-1, 8)

    def before_exec() -> None:
        processes.die_with_parent()
        processes.die_first_without_memory()
        # Start the clock after the fork, so that a program that is timed whole does not pay for it.
        struct.pack_into("d", started, 0, time.monotonic())

    log = os.open(where["log"], os.O_WRONLY | os.O_APPEND)
    try:
        program = subprocess.Popen(
            argv,
            cwd=where["folder"],
            env=where["env"],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            preexec_fn=before_exec,
        )
    except OSError as error:
        return Exit(error=f"{error.filename}: {error.strerror}")
    except ValueError as error:
        return Exit(error=str(error))
    finally:
        os.close(log)
    (start,) = struct.unpack("d", started)
    try:
        while program.poll() is None and (left := start + timeout - time.monotonic()) > 0:
            ready = select.select([channel.fileno(), woken.fileno()], [], [], left)[0]
            if channel.fileno() in ready:
                raise EOFError
            if ready:
                woken.recv(4096)
        return Exit(program.returncode, time.monotonic() - start)
    finally:
        processes.signal_group(program.pid, signal.SIGKILL)
        program.kill()
        program.wait()
        processes.kill_orphans()


if __name__ == "__main__":
    _serve()
