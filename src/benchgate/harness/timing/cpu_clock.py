"""Timing a block of calls on the CPU, pinned to its cores, and noticing when it lost them."""

import contextlib
import itertools
import math
import os
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from benchgate.harness.workload import Reading
from benchgate.records.metric import TIME

_DISTURBED = 0.03
"""A block is disturbed if it spent more than this share of its time waiting for a core."""


class CpuClock:
    def __init__(self, call: Callable[[], object], background: bool = False) -> None:
        """With ``background``, no block is disturbed: the case may wait for its own threads."""
        self._call = call
        self._tolerance = math.inf if background else _DISTURBED
        self._queue = RunQueue()

    def wall(self, loops: int) -> Reading:
        waited = self._queue.seconds()
        elapsed = self._elapsed(loops)
        waited = self._queue.seconds() - waited
        return Reading(TIME, "wall", elapsed / loops, loops, waited > elapsed * self._tolerance)

    def _elapsed(self, loops: int) -> float:
        call, repeats = self._call, itertools.repeat(None, loops)
        start = time.perf_counter()
        for _ in repeats:
            call()
        return time.perf_counter() - start


def pin(cores: Sequence[int]) -> None:
    """Pin every thread of this process, including those that set-up has started."""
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
