"""The supervisor's handle on a fork server, which is ``harness.serving.fork_server``."""

import contextlib
import socket
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import benchgate.harness.serving
from benchgate.errors import InfrastructureError, InputError
from benchgate.execution.workspace import logs
from benchgate.harness.serving.channel import Channel
from benchgate.harness.serving.failures import shorten

_BOOT = Path(benchgate.harness.serving.__file__).with_name("boot.py")
_ANSWER_SECONDS = 300
_VALGRIND_ANSWER_SECONDS = 1800


class ForkServer:
    """Creating one starts the process, which imports torch while the caller goes on."""

    def __init__(
        self,
        python: str,
        variables: Mapping[str, str],
        import_paths: Sequence[str],
        log: Path,
        wrapper: Sequence[str] = (),
    ) -> None:
        """``wrapper`` is valgrind's command, for a server whose children count instructions."""
        self._python, self._log = python, log
        self._wrapped = bool(wrapper)
        self._has_answered = False
        self._busy = False
        self._preloaded: set[str] = set()
        ours, theirs = socket.socketpair()
        self._channel = Channel(ours)
        arguments = [_BOOT, "fork_server", str(theirs.fileno()), *import_paths]
        with theirs, log.open("ab") as output:
            # A session of its own lets it survive a signal to our group, and kill its children.
            self._process = subprocess.Popen(
                [*wrapper, python, "-u", *map(str, arguments)],
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, op: str, descriptors: Sequence[int] = (), **arguments: Any) -> Any:
        self._send(op, descriptors, **arguments)
        return self.wait()

    def wait(self) -> Any:
        """Wait until the server is idle, and return its answer if one was due."""
        if not self._busy:
            return None
        seconds = _VALGRIND_ANSWER_SECONDS if self._wrapped else _ANSWER_SECONDS
        try:
            answer = self._channel.receive(seconds)
        except (EOFError, OSError):
            raise self._failure() from None
        self._busy, self._has_answered = False, True
        return answer["value"]

    def preload(self, modules: Sequence[str]) -> None:
        """Have the server begin importing these, so that its children need not."""
        if missing := [name for name in modules if name not in self._preloaded]:
            self._preloaded.update(missing)
            self._send("preload", modules=missing)

    def close(self) -> None:
        self._channel.close()
        if self._has_answered:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(5)
        self._process.kill()
        self._process.wait()
        logs.cut(self._log)

    def _send(self, op: str, descriptors: Sequence[int] = (), **arguments: Any) -> None:
        self.wait()
        try:
            self._channel.send({"op": op, **arguments}, descriptors)
        except OSError:
            raise self._failure() from None
        self._busy = True

    def _failure(self) -> Exception:
        """Close a server that has stopped answering, and return the error to raise."""
        self._busy = False
        self.close()
        last = shorten((logs.last_lines(self._log) or ["no output"])[-1])
        if self._wrapped:
            return InfrastructureError(f"valgrind stopped ({last}); see {self._log}")
        if self._has_answered:
            return InfrastructureError(f"the fork server stopped ({last}); see {self._log}")
        return InputError(
            f"{self._python} cannot run benchmarks, which takes Python 3.11 or later "
            f"with torch installed: {last}"
        )
