"""Keeping a log small, whatever is printed to it: its start and its end stay.

Processes append straight to the file. With a pipe, each print would wake a reader and a full pipe
would stall the writer, and both would be timed.
"""

import contextlib
import ctypes
import os
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from benchgate.execution.workspace.secrets import handed_secrets, masked

KEPT_BYTES = 512 << 10
"""How much of a log's start is kept, and how much of its end."""

_CUT = b"\n# benchgate cut the middle of this log, which grew past 1 MiB\n"
_SLACK_BYTES = 32 << 20
"""A log may grow to this size while it is written, since freeing space holds up the writer."""
_LOOK_SECONDS = 0.05
_TAIL_BYTES = 8192
_PUNCH_HOLE_AND_KEEP_SIZE = 3

_editing = threading.Lock()
"""Held while a log is edited, as two processes that count one case share its log."""


@contextlib.contextmanager
def bounded(log: Path) -> Iterator[None]:
    """Keep ``log`` small during the block, which must enclose the life of those who write to it."""
    ended = threading.Event()

    def watch() -> None:
        while not ended.wait(_LOOK_SECONDS):
            _free_middle(log)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()
        cut(log)


def cut(log: Path) -> None:
    """Drop the middle of a long log, and mask the user's secrets in the rest."""
    # Ignore a deleted log or a full disk, which must not cost the result.
    with _editing, contextlib.suppress(OSError), log.open("r+b") as file:
        if file.seek(0, os.SEEK_END) > 2 * KEPT_BYTES + len(_CUT):
            file.seek(-KEPT_BYTES, os.SEEK_END)
            end = file.read(KEPT_BYTES)
            file.seek(KEPT_BYTES)
            file.write(_CUT + end)
            file.truncate()
        if handed_secrets():
            file.seek(0)
            content = masked(file.read())
            file.seek(0)
            file.write(content)


def was_cut(log: Path) -> bool:
    with contextlib.suppress(OSError), log.open("rb") as file:
        file.seek(KEPT_BYTES)
        return file.read(len(_CUT)) == _CUT
    return False


def last_lines(log: Path, start: int = 0) -> list[str]:
    """Return the last few kilobytes, but nothing before the offset ``start``, which a cut moves."""
    with contextlib.suppress(OSError), log.open("rb") as file:
        file.seek(max(start, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
        return masked(file.read(_TAIL_BYTES)).decode(errors="replace").strip().splitlines()
    return []


def _free_middle(log: Path) -> None:
    """Free the disk space of a large log's middle.

    It punches a hole, which moves nothing and so cannot lose what is being appended.
    """
    with _editing, contextlib.suppress(OSError):
        status = log.stat()
        if sys.platform == "linux" and status.st_blocks * 512 > _SLACK_BYTES:
            span = map(ctypes.c_int64, (KEPT_BYTES, status.st_size - 2 * KEPT_BYTES))
            with log.open("r+b") as file:
                ctypes.CDLL(None).fallocate(file.fileno(), _PUNCH_HOLE_AND_KEEP_SIZE, *span)
