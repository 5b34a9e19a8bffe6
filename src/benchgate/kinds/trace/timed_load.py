"""Times ``load``, once in each process: a second would reuse the first's memory and caches."""

import math
from collections.abc import Sequence

from benchgate.harness.workload import Plan, Reading
from benchgate.kinds.trace import extra_metrics
from benchgate.kinds.trace.session import Session
from benchgate.kinds.trace.tasks import LOAD, TASKS


class TimedLoad:
    def __init__(self, session: Session) -> None:
        self._session = session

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

    def profile(self, loops: int) -> dict[str, tuple[float, float]]:
        return {}

    def _add_totals(self) -> list[str]:
        """Add the kernels' totals to the extra metrics, and return their names. It is not timed."""
        groups = self._session.task("group_kernels")()
        microseconds = round(math.fsum(total for _, total, *_ in groups), 3)
        totals = (sum(count for *_, count in groups), len(groups), microseconds)
        found = dict(zip(extra_metrics.TOTALS, totals, strict=True))
        self._session.output.extra_metrics.update(found)
        # Older Kineto gives a kernel that has no end time a hugely negative duration.
        return [name for name, total in found.items() if total >= 0]
