"""Timing and counting a statement that repeats inside its own setup's function."""

from typing import Protocol

from benchgate.harness.timing.cpu_clock import CpuClock
from benchgate.harness.timing.memory import HostMemory
from benchgate.harness.timing.timed_call import TimedCall
from benchgate.records.case import Case


class Loop(Protocol):
    """A snippet that has been set up."""

    def run(self, calls: int) -> object:
        """Run the statement so many times; give its result, where that can be had."""

    def seconds(self, calls: int) -> float:
        """Run the statement so many times, and time only that."""


class TimedLoop(TimedCall):
    """A call for each statement would cost more than the cheapest statements do."""

    def __init__(self, case: Case, loop: Loop, memory: HostMemory) -> None:
        super().__init__(case, lambda: loop.run(1), memory, rates={})
        self._loop = loop

    def _cpu_clock(self, background: bool = False) -> CpuClock:
        return _LoopClock(self._loop, background)


class _LoopClock(CpuClock):
    def __init__(self, loop: Loop, background: bool) -> None:
        super().__init__(lambda: loop.run(1), background)
        self._loop = loop

    def _elapsed(self, loops: int) -> float:
        return self._loop.seconds(loops)
