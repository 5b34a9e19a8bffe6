"""The supervisor's handles on fork servers, which are ``harness.serving.fork_server``."""

import abc
import contextlib
import socket
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import benchgate.harness.serving
from benchgate.errors import InfrastructureError, InputError
from benchgate.execution.workspace import logs
from benchgate.harness.processes import is_ending
from benchgate.harness.serving.channel import Channel
from benchgate.harness.serving.failures import shorten

_BOOT = Path(benchgate.harness.serving.__file__).with_name("boot.py")
_ANSWER_SECONDS = 300
_VALGRIND_ANSWER_SECONDS = 1800


class Server(abc.ABC):
    """A process that starts children. It works on one request at a time."""

    def __init__(self, connection: socket.socket, log: Path) -> None:
        self._channel, self.log = Channel(connection), log
        self._answer_seconds = _ANSWER_SECONDS
        self._has_answered = self._busy = False
        self.preloaded: set[str] = set()

    @property
    @abc.abstractmethod
    def alive(self) -> bool: ...

    @abc.abstractmethod
    def close(self) -> None: ...

    def ask(self, op: str, descriptors: Sequence[int] = (), **arguments: Any) -> Any:
        self.send(op, descriptors, **arguments)
        return self.wait()

    def send(self, op: str, descriptors: Sequence[int] = (), **arguments: Any) -> None:
        self.wait()
        try:
            self._channel.send({"op": op, **arguments}, descriptors)
        except OSError:
            raise self._failure() from None
        self._busy = True

    def wait(self, seconds: float | None = None) -> Any:
        """Wait until the server is idle, and return its answer if one was due."""
        if not self._busy:
            return None
        try:
            answer = self._channel.receive(seconds or self._answer_seconds)
        except (EOFError, OSError):
            raise self._failure() from None
        self._busy, self._has_answered = False, True
        return answer["value"]

    def claim(self, modules: Sequence[str]) -> list[str]:
        """Return the modules that it has not been asked to import yet, and count them as asked."""
        missing = [name for name in modules if name not in self.preloaded]
        self.preloaded.update(missing)
        return missing

    def _failure(self) -> Exception:
        """Close a server that has stopped answering, and return the error to raise."""
        self._busy = False
        self.close()
        return self._error(shorten((logs.last_lines(self.log) or ["no output"])[-1]))

    def _error(self, last_line: str) -> Exception:
        return InfrastructureError(f"the fork server stopped ({last_line}); see {self.log}")


class ForkServer(Server):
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
        ours, theirs = socket.socketpair()
        super().__init__(ours, log)
        self._python, self._wrapped = python, bool(wrapper)
        if wrapper:
            self._answer_seconds = _VALGRIND_ANSWER_SECONDS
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

    def preload(self, modules: Sequence[str]) -> None:
        """Have the server begin importing these, so that its children need not."""
        if missing := self.claim(modules):
            self.send("preload", modules=missing)

    def close(self) -> None:
        self._channel.close()
        if self._has_answered:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(5)
        self._process.kill()
        self._process.wait()
        logs.cut(self.log)

    def _error(self, last_line: str) -> Exception:
        if self._wrapped:
            return InfrastructureError(f"valgrind stopped ({last_line}); see {self.log}")
        if self._has_answered:
            return super()._error(last_line)
        return InputError(
            f"{self._python} cannot run benchmarks, which takes Python 3.11 or later "
            f"with torch installed: {last_line}"
        )


class SideServer(Server):
    """A fork of another server, in which one side's code can be imported."""

    def __init__(self, origin: Server, log: Path) -> None:
        ours, theirs = socket.socketpair()
        super().__init__(ours, log)
        self._origin, self.preloaded = origin, set(origin.preloaded)
        with theirs, log.open("ab") as output:
            self._pid: int | None = origin.ask(
                "start_side_server", [theirs.fileno(), output.fileno()]
            )

    @property
    def alive(self) -> bool:
        return self._pid is not None and not is_ending(self._pid)

    def close(self) -> None:
        self._channel.close()
        pid, self._pid = self._pid, None
        if pid:
            with contextlib.suppress(InfrastructureError):  # It then ends as its socket closes.
                self._origin.ask("reap", pid=pid)
        logs.cut(self.log)
