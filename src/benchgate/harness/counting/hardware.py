"""The processor's count of retired instructions, through torch's use of perf_event_open.

This has never run on real counters: only the failing probe has.
"""

import os
import sys

import torch

from benchgate.harness.counting.calls import BlockCounter
from benchgate.harness.fast_cores import fast_cores
from benchgate.harness.workload import Count


def probe() -> bool:
    """Return whether this machine's hardware counters work."""
    counter, stderr = HardwareCounter(), os.dup(2)
    try:
        # Silence torch's "Failed to open", which would read as an error where callgrind will do.
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
        counter.start()
        counter.stop()
    except (AttributeError, RuntimeError):
        return False
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
    return True


class HardwareCounter(BlockCounter):
    source = "hardware counters"

    def __init__(self) -> None:
        self._total = 0
        if sys.platform == "linux":  # A counter stands still while its thread is on a slow core.
            os.sched_setaffinity(0, fast_cores(os.sched_getaffinity(0)))

    def arm(self) -> None:
        """Do nothing: hardware counters need no preparation."""

    def start(self) -> None:
        self._handle = torch._C._instruction_counter.start()
        if self._handle < 0:  # Torch raises nothing.
            raise RuntimeError("the hardware counter could not be opened")

    def stop(self) -> None:
        counted = torch._C._instruction_counter.end(self._handle)
        # Torch gives 2**64 - 1 for a failed read, and 0 where a virtual machine fakes the counter.
        if not 0 < counted < 2**63:
            raise RuntimeError(f"the hardware counter gave {counted}, which is no count")
        self._total += counted

    def take(self, calls: int = 1) -> Count:
        total, self._total = self._total, 0
        return Count(total if calls == 1 else total / calls)
