"""Noticing which changed files are opened, by any process and in any language, with inotify."""

import contextlib
import ctypes
import glob
import os
import struct
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchgate.harness.side_code import Code

_IN_OPEN, _IN_ONESHOT = 0x20, 0x80000000
_EVENT = struct.Struct("iIII")


class ReadWatch:
    """Watches both sides' copies of the changed files, from its creation until ``close``."""

    def __init__(self, sides: Sequence[Code]) -> None:
        self._copies = {
            name: [file for side in sides if (file := Path(side.root, name)).exists()]
            for name in sides[0].changed
        }
        self._opened: set[Path] = set()
        self._watches: dict[int, Path] = {}
        self._descriptor = -1
        self._blind = False
        self._start()

    def unread(self) -> list[str] | None:
        """Return the changed files of which some side's copy was not opened; None if unknown."""
        self._collect()
        if self._blind:
            return None
        return [name for name, copies in self._copies.items() if not self._opened >= {*copies}]

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Leave out what the block opens."""
        self.close()
        yield
        self._start()

    def close(self) -> None:
        self._collect()
        if self._descriptor >= 0:
            os.close(self._descriptor)
        self._descriptor, self._watches = -1, {}

    def _start(self) -> None:
        if not self._copies or sys.platform != "linux":
            self._blind = bool(self._copies)
            return
        libc = ctypes.CDLL(None)
        self._descriptor = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        for file in (file for copies in self._copies.values() for file in copies):
            # Python opens a module's bytecode in place of its source.
            bytecode = file.parent.glob(f"__pycache__/{glob.escape(file.stem)}.*.pyc")
            for each in (file, *(bytecode if file.suffix == ".py" else ())):
                mask = ctypes.c_uint32(_IN_OPEN | _IN_ONESHOT)
                watch = libc.inotify_add_watch(self._descriptor, os.fsencode(each), mask)
                self._watches[watch] = file
                self._blind |= watch < 0

    def _collect(self) -> None:
        with contextlib.suppress(BlockingIOError):
            while self._descriptor >= 0:
                for watch, mask, *_ in _EVENT.iter_unpack(os.read(self._descriptor, 4096)):
                    self._blind |= watch < 0  # The queue overflowed.
                    if mask & _IN_OPEN:
                        self._opened.add(self._watches[watch])
