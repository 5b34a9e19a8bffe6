"""Times loading a trace, and the tasks on a loaded one."""

import dataclasses
import math
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

from benchgate.harness.timing.cpu_clock import CpuClock, RunQueue
from benchgate.harness.timing.timed_call import TimedCall
from benchgate.harness.workload import Plan, Reading
from benchgate.kinds.trace import extra_metrics
from benchgate.kinds.trace.session import WARMUP_CALLS, Session
from benchgate.kinds.trace.tasks import LOAD, TASKS
from benchgate.records.metric import FIRST_CALL, TIME

_CACHED = 100
"""A first call that takes this many times a repeat suggests that the answer is cached."""
_SUSPECT = 10
"""A first call that takes this many times a repeat gets a warning."""
_LEAST_SECONDS = 0.001
"""A first call shorter than this is never suspect: page faults and cold caches can explain it."""
_CONSTANTS = (type(None), int, float, str, bytes, frozenset)


class TimedLoad:
    """Times ``load`` once in a process: a second would reuse the first's memory and caches."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.call = session.load

    def pilot(self, cores: Sequence[int]) -> Plan:
        session = self._session
        seconds = session.load().value
        if session.built_in:
            for task in TASKS:
                session.check(task, session.task(task)())
        return session.complete(Plan(seconds, once=True))

    def warm(self, plan: Plan) -> None:
        self._extras = plan.details["extra_metrics"]

    def sample(self, loops: int) -> list[Reading]:
        return [self._session.load()]

    def finish(self) -> list[Reading]:
        session = self._session
        memory = session.read_memory(LOAD)
        names = self._add_totals() if session.built_in else self._extras
        return [*memory, *extra_metrics.read(session.output.extra_metrics, names)]

    def _add_totals(self) -> list[str]:
        """Add the kernels' totals to the extra metrics, and return their names. It is not timed."""
        groups = self._session.task("group_kernels")()
        microseconds = round(math.fsum(total for _, total, *_ in groups), 3)
        totals = (sum(count for *_, count in groups), len(groups), microseconds)
        found = dict(zip(extra_metrics.TOTALS, totals, strict=True))
        self._session.output.extra_metrics.update(found)
        # Older Kineto gives a kernel that has no end time a hugely negative duration.
        return [name for name, total in found.items() if total >= 0]


class TimedTask:
    """Times a task. If the backend caches its answer, only the first call counts."""

    def __init__(self, session: Session) -> None:
        self._session = session
        session.load()
        # Reset the peak, so that it covers what load keeps, but not what parsing briefly needed.
        session.memory.forget_peak()
        self.call = session.task(session.case.name)
        self._repeated = TimedCall(session.case, self.call, session.memory, {})
        self._times: list[float] = []

    def pilot(self, cores: Sequence[int]) -> Plan:
        session = self._session
        with session.skipping_without_library():
            answer, first = _first_call(self.call)
        session.check(session.case.name, answer)
        same_object = _is_kept(answer, self.call())
        plan = self._repeated.pilot(cores)
        plan = dataclasses.replace(plan, warmup_calls=max(plan.warmup_calls, WARMUP_CALLS))
        if session.built_in:
            return session.complete(plan)
        if same_object or (_exceeds(first, plan, _CACHED) and self._slow_after_each_load(plan)):
            note = "its answer seems to be cached, so only its first call after load is timed"
            plan = dataclasses.replace(plan, seconds=first, once=True, warnings=(note,))
        elif _exceeds(first, plan, _SUSPECT):
            note = f"its first call is far slower than the timed repeats; see {FIRST_CALL.name}"
            plan = dataclasses.replace(plan, warnings=(*plan.warnings, note))
        return session.complete(plan)

    def warm(self, plan: Plan) -> None:
        self._plan = plan
        if not plan.once:
            self._first = CpuClock(self.call).wall(1)
            self._repeated.warm(plan)

    def sample(self, loops: int) -> list[Reading]:
        if self._plan.once:
            self._first = CpuClock(self.call).wall(1)
            readings = [dataclasses.replace(self._first, method="wall, first call")]
        else:
            readings = self._repeated.sample(loops)
        self._times += [reading.value for reading in readings if reading.metric == TIME]
        return readings

    def finish(self) -> list[Reading]:
        session = self._session
        session.output.latency[session.case.name] = statistics.median(self._times)
        return [
            dataclasses.replace(self._first, metric=FIRST_CALL),
            *session.read_memory(session.case.name),
            *extra_metrics.read(session.output.extra_metrics, self._plan.details["extra_metrics"]),
        ]

    def _slow_after_each_load(self, plan: Plan) -> bool:
        """Return whether the first call is slow again on a new instance of the backend.

        If so, it did work that repeats skip. An import or a compile is slow only once in a process.
        """
        again = self._session.another()
        again.load()
        return _exceeds(_first_call(again.task(again.case.name))[1], plan, _CACHED)


def _first_call(call: Callable[[], Any]) -> tuple[Any, float]:
    """Return a call's answer and its seconds, less any time spent waiting for a core."""
    queue = RunQueue()
    waited, start = queue.seconds(), time.perf_counter()
    answer = call()
    seconds = time.perf_counter() - start - (queue.seconds() - waited)
    return answer, max(seconds, 1e-9)


def _exceeds(first: float, plan: Plan, factor: int) -> bool:
    return first > max(_LEAST_SECONDS, factor * plan.seconds)


def _is_kept(answer: Any, repeat: Any) -> bool:
    """Return whether two calls returned one object, other than a constant that Python shares."""
    constant = isinstance(answer, _CONSTANTS) or (isinstance(answer, tuple) and not answer)
    return answer is repeat and not constant
