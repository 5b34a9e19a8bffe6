"""Timing a block of calls on the CPU, pinned to its cores, and noticing when it lost them."""

import contextlib
import itertools
import math
import os
import resource
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from benchgate.authoring import Timed
from benchgate.harness.processes import has_children
from benchgate.harness.workload import Reading
from benchgate.records.metric import OWN_TIME, TIME

_DISTURBED = 0.03
"""A block is disturbed if it spent more than this share of its time waiting for a core."""
_MOST_HELP = 0.01
_MOST_ASLEEP = 0.25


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

    def own(self, loops: int) -> Reading:
        """Time a block without the time that another process had the core: CPU time, plus sleep.

        That is not the call's wall time if other threads or processes did some of its work, and may
        not be if it mostly waits. The reading's method is then "wall", which is all that it knows.
        """
        stolen, before = _stolen_seconds(), self._usage()
        self._elapsed(loops)
        wall, queued, cpu, others, sleeps = (
            b - a for a, b in zip(before, self._usage(), strict=True)
        )
        # Prefer CPU time where it never slept, as that also leaves out what a hypervisor took.
        own = max(cpu, wall - queued) if sleeps else cpu
        # Where it slept, a theft looks like more sleep. Its count is too coarse to subtract.
        stolen = _stolen_seconds() - stolen if sleeps else 0.0
        waits = cpu < (1 - _MOST_ASLEEP) * (own - stolen)
        helped = others > _MOST_HELP * own or has_children()
        if helped or waits or not self._queue.works or not own:
            return Reading(TIME, "wall", wall / loops, loops)
        return Reading(TIME, OWN_TIME, own / loops, loops, disturbed=stolen > 0)

    def _usage(self) -> tuple[float, float, float, float, float]:
        """Return the seconds of the wall, the queue, this thread and others; and its sleeps."""
        ended = resource.getrusage(resource.RUSAGE_CHILDREN)
        sleeps = resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw
        while True:  # Read again if the core was lost between two of the readings.
            queued = self._queue.seconds()
            wall, cpu, process = time.monotonic(), time.thread_time(), time.process_time()
            if queued == self._queue.seconds():
                return wall, queued, cpu, process - cpu + ended.ru_utime + ended.ru_stime, sleeps

    def _elapsed(self, loops: int) -> float:
        call, repeats = self._call, itertools.repeat(None, loops)
        if isinstance(call, Timed):
            return sum(_elapsed_once(call.prepare()) for _ in repeats)
        start = time.perf_counter()
        for _ in repeats:
            call()
        return time.perf_counter() - start


def _stolen_seconds() -> float:
    """Return how long a hypervisor has withheld this thread's cores, in steps of about 10 ms."""
    with contextlib.suppress(OSError, AttributeError, IndexError):
        ours = {f"cpu{core}" for core in os.sched_getaffinity(0)}
        rows = (line.split(maxsplit=9) for line in Path("/proc/stat").read_text().splitlines())
        return sum(int(row[8]) for row in rows if row[0] in ours) / os.sysconf("SC_CLK_TCK")
    return 0.0


def _elapsed_once(call: Callable[[], object]) -> float:
    start = time.perf_counter()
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

    @property
    def works(self) -> bool:
        """Whether the kernel keeps the count. One that does not shows no time on a core either."""
        return self._descriptor is not None and os.pread(self._descriptor, 2, 0) != b"0 "

    def seconds(self) -> float:
        if self._descriptor is None:
            return 0.0
        return int(os.pread(self._descriptor, 128, 0).split()[1]) / 1e9
