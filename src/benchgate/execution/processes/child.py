"""The supervisor's handle on a child, which is ``harness.serving.child``."""

import contextlib
import os
import select
import shutil
import signal
import socket
import time
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from benchgate.errors import InfrastructureError
from benchgate.execution.processes.fork_server import Server
from benchgate.execution.workspace import logs
from benchgate.execution.workspace.secrets import masked
from benchgate.harness.processes import is_ending, signal_group
from benchgate.harness.serving.channel import Channel
from benchgate.harness.serving.failures import shortage_in, shorten
from benchgate.records.reasons import Reason, code_of
from benchgate.records.result import Side, Status


class CaseError(Exception):
    """A case gave no result on one side."""

    def __init__(self, side: Side, status: Status, reason: str, step: str = "") -> None:
        super().__init__(reason)
        self.side, self.status, self.reason = side, status, reason
        self.step = step
        """The request that raised an exception, if one did."""

    @property
    def wrong_code(self) -> bool:
        return code_of(self.reason) is Reason.WRONG_CODE

    @property
    def crashed(self) -> bool:
        return code_of(self.reason) in (Reason.KILLED, Reason.EXITED)

    @property
    def out_of_memory(self) -> bool:
        return code_of(self.reason) in (Reason.OUT_OF_MEMORY, Reason.KILLED_BY_KERNEL)


class Child:
    """One process of one case. Its timeout counts only the time that it was asked to work."""

    def __init__(
        self,
        server: Server,
        side: Side,
        log: Path,
        timeout: float,
        spawn: bool,
        wrapper: Sequence[str] = (),
    ) -> None:
        """``wrapper`` goes before the interpreter, if the child is spawned rather than forked."""
        self._server, self.side = server, side
        self._timeout = self._left = timeout
        self._reaped = False
        ours, theirs = socket.socketpair()
        self._channel = Channel(ours)
        with theirs, log.open("ab") as output:
            descriptors = [theirs.fileno(), output.fileno()]
            self._log, self._log_start = log, output.tell()
            started = server.ask("start", descriptors, spawn=spawn, wrapper=wrapper)
        self.pid: int = started[0]
        self._folder: str = started[1]
        self._logging = contextlib.ExitStack()
        self._logging.enter_context(logs.bounded(log))

    @property
    def alive(self) -> bool:
        return not self._reaped and not is_ending(self.pid)

    def resume(self, log: Path, timeout: float) -> None:
        """Give another case's log and timeout to a child that waits in ``run_in_order``."""
        self._timeout = self._left = timeout
        with log.open("ab") as output:
            self._log, self._log_start = log, output.tell()
            self.send("resume", [output.fileno()])
        self.receive()
        self._logging.close()
        self._logging.enter_context(logs.bounded(log))

    def send(self, op: str, descriptors: Sequence[int] = (), **arguments: Any) -> None:
        self._asked, self._asked_at = op, time.monotonic()
        with contextlib.suppress(ConnectionError):  # receive() says how it died.
            self._channel.send({"op": op, **arguments}, descriptors)

    def receive(self) -> Any:
        """Return the answer to the last request, or raise CaseError."""
        try:
            answer = self._channel.receive(self.seconds_left)
        except TimeoutError:
            raise CaseError(self.side, "timeout", Reason.TIMED_OUT(seconds=self._timeout)) from None
        except (EOFError, ConnectionError):
            raise CaseError(self.side, "failed", self._cause_of_death()) from None
        self._left -= self._elapsed()
        if "value" in answer:
            return answer["value"]
        text, code = masked(answer["reason"].encode()).decode(), answer["code"]
        reason = Reason[code].tag(text) if code else text
        raise CaseError(self.side, answer["status"], reason, step=self._asked)

    def ask(self, op: str, **arguments: Any) -> Any:
        self.send(op, **arguments)
        return self.receive()

    def renew(self) -> None:
        """Restart its timeout, so that extra work such as profiling is not charged to the case."""
        self._left = self._timeout

    def fileno(self) -> int:
        return self._channel.fileno()

    @property
    def seconds_left(self) -> float:
        return max(0.001, self._left - self._elapsed())

    def kill(self) -> None:
        if not self._reaped:
            # Unpin it first. Two sides share a core, and would free their memory one by one.
            with contextlib.suppress(OSError, AttributeError):
                os.sched_setaffinity(self.pid, os.sched_getaffinity(0))
            signal_group(self.pid, signal.SIGKILL)

    def close(self) -> int | None:
        """End it and all that it started. Return its exit code, unless its fork server died too."""
        if self._reaped:
            return None
        self.kill()
        self._reaped = True
        self._channel.close()
        with self._logging:
            try:
                return int(self._server.ask("reap", pid=self.pid))
            except InfrastructureError:
                shutil.rmtree(self._folder, ignore_errors=True)
                return None

    def _cause_of_death(self) -> str:
        # Look before closing it, or our own SIGKILL would be taken for the kernel's.
        if not is_ending(self.pid):
            return Reason.CLOSED_CHANNEL()
        lines = logs.last_lines(self._log, self._log_start)
        reason = _exit_reason(self.close())
        # Native code that runs out of memory says so in the log, and then aborts.
        if said := [line for line in lines if shortage_in(line) is Reason.OUT_OF_MEMORY]:
            what = f"{reason}, saying {' '.join(said[-1].split())}"
            return Reason.OUT_OF_MEMORY.tag(shorten(Reason.OUT_OF_MEMORY(what=what)))
        return reason

    def _elapsed(self) -> float:
        return time.monotonic() - self._asked_at


def next_to_answer(children: Collection[Child]) -> list[Child]:
    """Wait, and return the children that have answered or died, or else the first to time out."""
    soonest = min(children, key=lambda child: child.seconds_left)
    ready: list[Child] = select.select(list(children), [], [], soonest.seconds_left)[0]
    return ready or [soonest]


def gather(children: Sequence[Child]) -> list[Any]:
    """Return each child's answer, in their order, or raise the first error that arrives.

    Answers are taken as they come, since one child may be waiting for another that has died.
    """
    answers: dict[Child, Any] = {}
    while waiting := [child for child in children if child not in answers]:
        for child in next_to_answer(waiting):
            answers[child] = child.receive()
    return [answers[child] for child in children]


def ask_all(children: Sequence[Child], op: str) -> list[Any]:
    for child in children:
        child.send(op)
    return gather(children)


def _exit_reason(code: int | None) -> str:
    if code is None:
        return Reason.SERVER_KILLED()
    if code >= 0:
        return Reason.EXITED(code=code)
    name = next((s.name for s in signal.Signals if s == -code), f"signal {-code}")
    reason = Reason.KILLED_BY_KERNEL if -code == signal.SIGKILL else Reason.KILLED
    return reason(signal=name, meaning=signal.strsignal(-code))
