"""A case's peak memory."""

import contextlib
import itertools
import os
import resource
import sys
from pathlib import Path

from benchgate.harness.processes import children_by_parent, has_children
from benchgate.harness.timing.collector import collect_unfrozen
from benchgate.harness.timing.heap import allocated_bytes, release_freed_memory
from benchgate.harness.workload import Reading
from benchgate.records.metric import PEAK_MEMORY

_OBJECT_BYTES = 48
"""Roughly what one of Python's small objects takes. They do not come from malloc."""
_LEAST_GROWTH = 256 << 10


class HostMemory:
    """How far resident memory rose above what it was before set-up."""

    def __init__(self) -> None:
        self._start: int | None = None
        with contextlib.suppress(OSError, KeyError):
            Path("/proc/self/clear_refs").write_text("5")  # Resets the high-water mark.
            self._start = _peak_without_files()

    def readings(self) -> list[Reading]:
        if self._start is None:
            return []
        return [
            Reading(PEAK_MEMORY, "resident-growth", max(0, _peak_without_files() - self._start))
        ]


class TreeMemory(HostMemory):
    """Like ``HostMemory``, but with the case's own processes too, such as a database server.

    Their peaks are added up, whether or not they came at the same moment.
    """

    def __init__(self) -> None:
        # Hand back what set-up freed, or the case could reuse it without being counted.
        release_freed_memory()
        _reset_peaks(_descendants())
        self._others = _peak_of_descendants()
        self._ended = _faults_of_ended_children()
        super().__init__()

    def forget_peak(self) -> None:
        """Reset the peak to what is resident now. Readings stay relative to the start."""
        release_freed_memory()
        _reset_peaks([*_descendants(), Path("/proc/self")])
        self._ended = _faults_of_ended_children()

    def readings(self) -> list[Reading]:
        own = super().readings()
        others = max(0, _peak_of_descendants() - self._others)
        return [Reading(PEAK_MEMORY, "resident-growth of all", r.value + others) for r in own]

    def doubts(self) -> tuple[str, ...]:
        if _faults_of_ended_children() == self._ended:
            return ()
        return (f"{PEAK_MEMORY.name} leaves out processes that it started and that have ended",)


class KeptMemory:
    """Finds memory that each call allocates and never frees, from a few marks between calls."""

    def __init__(self) -> None:
        self._marks: list[tuple[int, int]] = []

    @property
    def mark_count(self) -> int:
        return len(self._marks)

    def mark(self, calls: int) -> None:
        collect_unfrozen()
        self._marks.append((calls, allocated_bytes() + _OBJECT_BYTES * sys.getallocatedblocks()))

    def bytes_a_call(self) -> float:
        """Return the least growth between two marks, or 0 unless it grew between all of them."""
        rates = []
        for (calls, before), (later, after) in itertools.pairwise(self._marks):
            grown = (after - before + 2**31) % 2**32 - 2**31
            rates.append(grown / (later - calls) if grown > _LEAST_GROWTH else 0.0)
        return min(rates) if len(rates) > 1 else 0.0


def _peak_without_files(process: Path = Path("/proc/self")) -> int:
    """Return peak resident bytes, less mapped files: a child pages torch's code in as it runs."""
    sizes = _sizes(process / "status")
    return sizes["VmHWM"] - sizes["RssFile"]


def _sizes(file: Path) -> dict[str, int]:
    lines = (line.split() for line in file.read_text(errors="replace").splitlines())
    return {words[0][:-1]: 1024 * int(words[1]) for words in lines if words[2:] == ["kB"]}


def _descendants() -> list[Path]:
    if sys.platform != "linux" or not has_children():
        return []
    children = children_by_parent()
    found = children[os.getpid()]
    for pid in found:
        found += children[pid]
    return [Path(f"/proc/{pid}") for pid in found]


def _peak_of_descendants() -> int:
    total = 0
    for process in _descendants():
        with contextlib.suppress(OSError, KeyError):
            # Subtract the pages that a fork still shares with us, or they would be counted twice.
            inherited = _sizes(process / "smaps_rollup")["Shared_Dirty"]
            total += max(0, _peak_without_files(process) - inherited)
    return total


def _reset_peaks(processes: list[Path]) -> None:
    for process in processes:
        with contextlib.suppress(OSError):
            (process / "clear_refs").write_text("5")


def _faults_of_ended_children() -> int:
    """Return the page faults of ended children, as a sign that there were any.

    Their own peaks are of no use: the kernel starts each at the size of the process that forked it.
    """
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt
