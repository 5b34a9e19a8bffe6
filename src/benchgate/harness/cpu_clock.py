"""Timing a block of calls on the CPU."""

import itertools
import math
import time
from collections.abc import Callable

from benchgate.harness.cores import RunQueue
from benchgate.harness.workload import Reading
from benchgate.records.metric import TIME

_DISTURBED = 0.03
"""The share of a block that it may have spent waiting for its core."""


class CpuClock:
    def __init__(self, call: Callable[[], object], background: bool = False) -> None:
        """A case that works in the background may be waiting for itself, which is a real cost."""
        self._call = call
        self._tolerance = math.inf if background else _DISTURBED
        self._queue = RunQueue()

    def wall(self, loops: int) -> Reading:
        waited = self._queue.seconds()
        elapsed = self._elapsed(loops)
        waited = self._queue.seconds() - waited
        return Reading(TIME, "wall", elapsed / loops, loops, waited > elapsed * self._tolerance)

    def _elapsed(self, loops: int) -> float:
        call, turns = self._call, itertools.repeat(None, loops)
        start = time.perf_counter()
        for _ in turns:
            call()
        return time.perf_counter() - start
