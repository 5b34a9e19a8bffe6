"""A child's untimed requests: what a case that is set up holds, runs, returns and allocates."""

import contextlib
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchgate.harness import answers, seeds, tracing
from benchgate.harness.profiling import charging, dynamo
from benchgate.harness.profiling.counts import count_calls
from benchgate.harness.serving.preloading import AUTOMATIC_VARIABLES
from benchgate.harness.side_code import Code
from benchgate.harness.timing.heap import count_fresh_pages
from benchgate.harness.timing.held import held_values, summarize_inputs
from benchgate.harness.timing.outputs import summarize
from benchgate.harness.timing.timed_call import TimedCall
from benchgate.harness.workload import Workload
from benchgate.records.case import Case
from benchgate.records.profile import Profile

Json = dict[str, Any]


@dataclass(frozen=True)
class Inspection:
    """Each public method is a request that the supervisor can make after ``set_up``."""

    workload: Workload
    code: Code
    case: Case
    variables: set[tuple[str, str]]
    """The environment variables as they were before set-up."""

    def constants(self) -> dict[str, str]:
        return tracing.constants(self.code.root)

    def trace(self) -> Json | None:
        """Make one more call and describe it. Return None if the workload is no plain call."""
        if not isinstance(self.workload, TimedCall) or sys.platform != "linux":
            return None
        changed = {*os.environ.items()} - self.variables - {*self.code.variables.items()}
        sets_variables = any(not name.startswith(AUTOMATIC_VARIABLES) for name, _ in changed)
        try:
            trace = tracing.trace_call(self.workload.call, self.code)
        except Exception:  # Such as a call that starts a profiler of its own.
            return None
        return trace | {"sets_variables": sets_variables}

    def first_values(self) -> Json:
        """Return the ``inputs`` and ``output`` that a pilot's plan would have."""
        if not isinstance(self.workload, TimedCall):
            return {}
        inputs = summarize_inputs(held_values(self.workload.call))
        return {"inputs": inputs, "output": summarize(self.workload.call())}

    def input_keys(self) -> list[str]:
        return answers.input_keys(self._timed_call())

    def save_answers(self, folder: str, shared: list[str]) -> None:
        answers.save(self._timed_call(), shared, Path(folder))

    def check_answers(self, folder: str, shared: list[str], tolerances: Json) -> Json:
        return answers.check(self._timed_call(), shared, Path(folder), tolerances)

    def lines_run(self, seconds: float) -> dict[str, list[int]]:
        """Return the lines of changed files that some more calls run. One takes ``seconds``."""
        return tracing.trace_lines(self._timed_call(), self.code, seconds)

    def fresh_pages(self) -> int | None:
        with contextlib.suppress(Exception):  # The pilot may have used an iterator up.
            if isinstance(self.workload, TimedCall):
                return count_fresh_pages(self.workload.call)
        return None

    def count_calls(self, calls: int, seed: int) -> list[dict[str, int]] | None:
        """Return the exact counts of so many more calls, or None if the workload has no call."""
        if not (call := self._settled_call(seed)):
            return None
        return count_calls(call, calls)

    def profile(self, loops: int, gpu: bool, once: bool, counts: bool) -> Profile | None:
        """Profile the time of so many more calls, or else the ``counts`` of one."""
        if not (call := self._settled_call(0)):
            return None
        project = [f"{self.code.root}/", *self.code.shared, self.case.path or self.code.root]
        if counts:
            return charging.profile_counts(call, project)
        return charging.profile_time(call, loops, project, gpu, once)

    def _timed_call(self) -> Callable[[], object]:
        assert isinstance(self.workload, TimedCall)
        return self.workload.call

    def _settled_call(self, seed: int) -> Callable[[], object] | None:
        """Return the workload's call, in a state that does not depend on how long it was timed."""
        call: Callable[[], object] | None = getattr(self.workload, "call", None)
        if isinstance(self.workload, TimedCall):
            dynamo.settle(self.workload.call)
        seeds.seed_everything(seed)
        return call
