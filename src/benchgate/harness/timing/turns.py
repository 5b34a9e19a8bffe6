"""Two children on the same cores: taking turns in the order ABBA, or running at once.

They hand a baton to each other directly. Going through the supervisor would cost more than a
slice, and it is short slices that let both sides meet the same state of a noisy machine.
A long call cannot be cut into such slices, except by the kernel, so there both run at once.
"""

import contextlib
import signal
import socket
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from benchgate.harness.processes import has_children, signal_group
from benchgate.harness.workload import Reading

_STOPPING_SECONDS = 1e-4


def works_in_background() -> bool:
    """Whether this process has other threads or children, such as OpenMP's spinning workers."""
    return len(list(Path("/proc/self").glob("task/*"))) != 1 or has_children()


class PeerGoneError(Exception):
    """The other side ended in mid-round."""


class Baton:
    def __init__(self, connection: socket.socket, peer_to_stop: int | None) -> None:
        """``peer_to_stop`` is the other side's process id, to stop its threads during our turns."""
        self._connection, self._peer = connection, peer_to_stop

    def wait(self) -> None:
        with contextlib.suppress(ConnectionError):
            if self._connection.recv(1):
                return
        raise PeerGoneError

    def take(self) -> None:
        self.wait()
        if self._peer:
            signal_group(self._peer, signal.SIGSTOP)
            time.sleep(_STOPPING_SECONDS)

    def give(self) -> None:
        if self._peer:
            signal_group(self._peer, signal.SIGCONT)
        with contextlib.suppress(ConnectionError):  # The next wait notices.
            self._connection.send(b".")


def take_turns(
    sample: Callable[[], Sequence[Reading]], count: int, baton: Baton, first: bool
) -> list[Sequence[Reading]]:
    """Take ``count`` samples. Neither side runs anything while the other is being timed."""
    taken = []
    leading = first
    if leading:
        baton.take()
    else:
        baton.give()
    for _ in range(count):
        if not leading:
            baton.take()
        taken.append(sample())
        if leading:
            baton.give()
        leading = not leading
    if leading:
        baton.give()
    else:
        baton.wait()
    return taken


def share_core(
    sample: Callable[[], Sequence[Reading]], count: int, baton: Baton, delay: float
) -> list[Sequence[Reading]]:
    """Take ``count`` samples, beginning ``delay`` seconds after both sides are ready.

    The sides do not wait for each other between samples. The slower would then always go straight
    on, with its data still in the caches, which took 0.6% off a 12 ms call.
    """
    baton.give()
    baton.wait()
    if delay:
        time.sleep(delay)
    taken = [sample() for _ in range(count)]
    baton.give()
    baton.wait()
    return taken
