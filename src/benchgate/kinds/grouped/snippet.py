"""A snippet, which is all the code of one case, and the timing of its statement in a loop."""

from dataclasses import dataclass
from typing import Protocol

from benchgate.harness.timing.cpu_clock import CpuClock
from benchgate.harness.timing.gpu.clock import GpuClock
from benchgate.harness.timing.memory import HostMemory
from benchgate.harness.timing.timed_call import TimedCall
from benchgate.records.case import Case

MODEL_PATH = "benchgate_model_path"
"""In a setup, the variable that says where the scripted model was saved."""


@dataclass(frozen=True)
class Snippet:
    stmt: str
    setup: str = ""
    global_setup: str = ""
    script: str = ""
    """Python that defines ``model``, to be scripted and saved before the setup runs."""
    result: str | None = None
    """The variable that the statement leaves its result in."""
    family: str = ""
    """For counted C++, the name of the snippets that it is built with: see ``save_family``."""


class Loop(Protocol):
    """A snippet that has been set up."""

    def run(self, calls: int) -> object:
        """Run the statement ``calls`` times. Return the signature's result, or None in C++."""

    def seconds(self, calls: int) -> float:
        """Run the statement ``calls`` times, and return how long that took."""


class TimedLoop(TimedCall):
    """Times the statement in its own loop. Calling it from Python could cost more than it does."""

    def __init__(self, case: Case, loop: Loop, memory: HostMemory) -> None:
        super().__init__(case, lambda: loop.run(1), memory, rates={})
        self._loop = loop

    def _new_clock(self, gpu: bool, background: bool = False) -> CpuClock | GpuClock:
        return super()._new_clock(gpu) if gpu else _LoopClock(self._loop, background)


class _LoopClock(CpuClock):
    def __init__(self, loop: Loop, background: bool) -> None:
        super().__init__(lambda: loop.run(1), background)
        self._loop = loop

    def _elapsed(self, loops: int) -> float:
        return self._loop.seconds(loops)
