"""Counting instructions: with the processor's counters where they work, else with callgrind."""

import os
import sys

from benchgate.harness.counting import callgrind, hardware
from benchgate.harness.counting.calls import BlockCounter, UncountableError
from benchgate.harness.workload import Launch

CHOICE = "BENCHGATE_COUNTER"
"""The variable that, set to ``callgrind``, uses that even where hardware counters work."""


def current_counter() -> BlockCounter | None:
    """Return the counter that this process can use as it is. Without one, see ``find_launch``."""
    if callgrind.is_running():
        return callgrind.CallgrindCounter()
    if os.environ.get(CHOICE) != callgrind.SOURCE and hardware.probe():
        return hardware.HardwareCounter()
    return None


def find_launch(folder: str) -> Launch:
    """Say how to start this interpreter so that it has a counter, or raise UncountableError.

    ``folder`` takes callgrind's files, and is the caller's to delete.
    """
    variables = dict(os.environ, PYTHONHASHSEED="0")
    if isinstance(current_counter(), hardware.HardwareCounter):
        return Launch([], sys.executable, variables)
    if sys.platform != "linux":
        raise UncountableError("counting instructions needs Linux")
    variables |= callgrind.variables(folder)
    return Launch(callgrind.command(folder), sys.executable, variables)
