"""Keeping a case on its cores, and noticing when something else took them."""

import contextlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path


def pin(cores: Sequence[int]) -> None:
    """Pin every thread: set-up may already have started some."""
    if sys.platform == "linux":
        for thread in Path("/proc/self/task").iterdir():
            with contextlib.suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread.name), cores)


class RunQueue:
    """The time that this thread has spent ready to run, but waiting for a core."""

    def __init__(self) -> None:
        self._descriptor: int | None = None
        with contextlib.suppress(OSError):
            self._descriptor = os.open("/proc/thread-self/schedstat", os.O_RDONLY)

    def seconds(self) -> float:
        if self._descriptor is None:
            return 0.0
        return int(os.pread(self._descriptor, 128, 0).split()[1]) / 1e9
