"""The supervisor's handles on a parent, and on the children that it starts."""

import contextlib
import os
import select
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import benchgate.harness.serving
from benchgate.errors import InfrastructureError, InputError
from benchgate.execution.workspace import logs
from benchgate.harness.processes import is_ending, signal_group
from benchgate.harness.serving.channel import Channel
from benchgate.harness.serving.failures import says_out_of_memory, shorten
from benchgate.records.result import Side, Status

_BOOT = Path(benchgate.harness.serving.__file__).with_name("boot.py")
_PARENT_SECONDS = 300
_WRAPPED_SECONDS = 1800


class CaseError(Exception):
    """A child gave no result."""

    def __init__(
        self,
        side: Side,
        status: Status,
        reason: str,
        wrong_code: bool = False,
        step: str = "",
        out_of_memory: bool = False,
    ) -> None:
        super().__init__(reason)
        self.side, self.status, self.reason, self.wrong_code = side, status, reason, wrong_code
        self.step = step
        """The request that raised an exception, if one did."""
        self.out_of_memory = out_of_memory

    @property
    def may_be_incompatible(self) -> bool:
        """Whether it may only show that base lacks something that head's benchmark uses."""
        return self.status == "failed" and not self.wrong_code and not self.out_of_memory


class ForkServer:
    """A fork server in the interpreter under test. It imports torch while the caller goes on."""

    def __init__(
        self,
        python: str,
        variables: Mapping[str, str],
        import_paths: Sequence[str],
        log: Path,
        wrapper: Sequence[str] = (),
    ) -> None:
        """``wrapper`` is valgrind's command, for a parent whose children count."""
        self._python, self._log = python, log
        self._wrapped = bool(wrapper)
        self._has_answered = False
        self._owed = 0
        self._preloaded: set[str] = set()
        ours, theirs = socket.socketpair()
        self._channel = Channel(ours)
        with theirs, log.open("ab") as output:
            # In a session of its own, it survives a signal to our group long enough to clean up.
            self._process = subprocess.Popen(
                [*wrapper, python, "-u", _BOOT, "fork_server", str(theirs.fileno()), *import_paths],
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
        """Give the last request's answer, once the parent is idle."""
        if not self._owed:
            return None
        try:
            answer = self._channel.receive(_WRAPPED_SECONDS if self._wrapped else _PARENT_SECONDS)
        except (EOFError, OSError):
            raise self._failure() from None
        self._owed, self._has_answered = 0, True
        return answer["value"]

    def preload(self, modules: Sequence[str]) -> None:
        """Begin importing what a pilot needed, so that no round pays for it."""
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
        self._owed = 1

    def _failure(self) -> Exception:
        self._owed = 0
        self.close()
        last = shorten((logs.last_lines(self._log) or ["no output"])[-1])
        if self._wrapped:
            return InfrastructureError(f"valgrind stopped ({last}); see {self._log}")
        if self._has_answered:
            return InfrastructureError(f"the parent process stopped ({last}); see {self._log}")
        return InputError(
            f"{self._python} cannot run benchmarks, which takes Python 3.11 or later "
            f"with torch installed: {last}"
        )


class Child:
    """One process of one case. Its timeout counts only the time that it was asked to work."""

    def __init__(
        self,
        parent: ForkServer,
        side: Side,
        log: Path,
        timeout: float,
        spawn: bool,
        wrapper: Sequence[str] = (),
    ) -> None:
        """``wrapper`` goes before the interpreter, if the child is spawned rather than forked."""
        self.parent, self.side = parent, side
        self._timeout = self._left = timeout
        self._reaped = False
        ours, theirs = socket.socketpair()
        self._channel = Channel(ours)
        with theirs, log.open("ab") as output:
            descriptors = [theirs.fileno(), output.fileno()]
            self._log, self._log_start = log, output.tell()
            started = parent.ask("start", descriptors, spawn=spawn, wrapper=wrapper)
        self.pid: int = started[0]
        self._folder: str = started[1]
        self._logging = contextlib.ExitStack()
        self._logging.enter_context(logs.bounded(log))

    def send(self, op: str, descriptors: Sequence[int] = (), **arguments: Any) -> None:
        self._asked, self._asked_at = op, time.monotonic()
        with contextlib.suppress(ConnectionError):  # receive() says how it died.
            self._channel.send({"op": op, **arguments}, descriptors)

    def receive(self) -> Any:
        try:
            answer = self._channel.receive(self.seconds_left)
        except TimeoutError:
            raise CaseError(self.side, "timeout", f"timed out after {self._timeout:g} s") from None
        except (EOFError, ConnectionError):
            raise self._death() from None
        self._left -= self._elapsed()
        if "value" not in answer:
            raise CaseError(self.side, **answer, step=self._asked)
        return answer["value"]

    def ask(self, op: str, **arguments: Any) -> Any:
        self.send(op, **arguments)
        return self.receive()

    def fileno(self) -> int:
        return self._channel.fileno()

    @property
    def seconds_left(self) -> float:
        return max(0.001, self._left - self._elapsed())

    def kill(self) -> None:
        if not self._reaped:
            # Two sides share a core, and would otherwise give their memory back one by one.
            with contextlib.suppress(OSError, AttributeError):
                os.sched_setaffinity(self.pid, os.sched_getaffinity(0))
            signal_group(self.pid, signal.SIGKILL)

    def close(self) -> int | None:
        """End it and all that it started. Give its exit code, unless its parent died too."""
        if self._reaped:
            return None
        self.kill()
        self._reaped = True
        self._channel.close()
        with self._logging:
            try:
                return int(self.parent.ask("reap", pid=self.pid))
            except InfrastructureError:
                shutil.rmtree(self._folder, ignore_errors=True)
                return None

    def _death(self) -> CaseError:
        if not is_ending(self.pid):  # Our own SIGKILL would pass for the kernel's.
            reason = "it closed the descriptor that its result goes to, or called exec"
            return CaseError(self.side, "failed", reason)
        # Native code says so and aborts.
        said = [*filter(says_out_of_memory, logs.last_lines(self._log, self._log_start))]
        code = self.close()
        reason = _cause_of_death(code)
        if said:
            reason = shorten(f"ran out of memory: {reason}, saying {' '.join(said[-1].split())}")
        out_of_memory = bool(said) or code == -signal.SIGKILL
        return CaseError(self.side, "failed", reason, out_of_memory=out_of_memory)

    def _elapsed(self) -> float:
        return time.monotonic() - self._asked_at


def gather(children: Sequence[Child]) -> dict[Side, Any]:
    """Take the answers as they come, since one child may be waiting for another that has died."""
    answers: dict[Side, Any] = {}
    while waiting := [child for child in children if child.side not in answers]:
        soonest = min(waiting, key=lambda child: child.seconds_left)
        ready, _, _ = select.select(waiting, [], [], soonest.seconds_left)
        for child in ready or [soonest]:
            answers[child.side] = child.receive()
    return answers


def _cause_of_death(code: int | None) -> str:
    if code is None:
        return "its parent process was killed"
    if code >= 0:
        return f"exited with code {code} before it gave a result"
    name = next((s.name for s in signal.Signals if s == -code), f"signal {-code}")
    hint = ", most likely for lack of memory" if -code == signal.SIGKILL else ""
    return f"killed by {name} ({signal.strsignal(-code)}){hint}"
