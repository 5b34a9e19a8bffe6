"""Counting cases, several at once: unlike a time, a count does not depend on the load."""

import contextlib
import select
import tempfile
from collections.abc import Iterator, Mapping, Sequence

import psutil

from benchgate.execution.processes.child import CaseError, Child
from benchgate.execution.processes.counting_servers import CountingServers
from benchgate.execution.processes.supervisor import Supervisor
from benchgate.execution.trials.count_trial import CountTrial
from benchgate.execution.trials.trial import lock_gpus
from benchgate.records.environment import Environment
from benchgate.records.result import Side
from benchgate.records.run import Progress

_BYTES_A_CHILD = 1 << 30


def count_cases(
    supervisor: Supervisor,
    tallies: Sequence[CountTrial],
    environments: Mapping[Side, Environment],
    rounds: int,
    progress: Progress,
) -> Iterator[CountTrial]:
    """Fill the tallies, and give each as it is finished. No process is left to disturb a timer."""
    if not tallies:
        return
    with (
        tempfile.TemporaryDirectory(prefix="counts-", dir=supervisor.workspace.folder) as folder,
        contextlib.closing(CountingServers(supervisor, folder)) as parents,
    ):
        pool = _Pool(supervisor, parents, environments["head"], rounds)
        for tally in tallies:
            for side in pool.due(tally):
                with contextlib.suppress(CaseError):  # The case meets it again, in its turn.
                    parents.parent(side, tally.case)
        waiting, shown = list(tallies), None
        try:
            while waiting:
                if shown != (done := len(tallies) - len(waiting)):
                    progress(f"counting {waiting[0].case.label}", shown := done, len(tallies))
                pool.fill(waiting)
                pool.receive()
                for tally in [tally for tally in waiting if pool.is_idle(tally)]:
                    tally.revise()
                    if pool.is_idle(tally):
                        waiting.remove(tally)
                        yield tally
        finally:
            pool.close()


class _Pool:
    def __init__(
        self,
        supervisor: Supervisor,
        parents: CountingServers,
        environment: Environment,
        rounds: int,
    ) -> None:
        self._supervisor, self._parents, self._rounds = supervisor, parents, rounds
        self._gpus = environment.gpus
        fitting = psutil.virtual_memory().available // _BYTES_A_CHILD
        self._width = max(1, min(len(supervisor.cores), fitting))
        self._running: dict[Child, CountTrial] = {}
        self._crowded: set[Child] = set()
        """The children that have had company."""
        self._locks = contextlib.ExitStack()

    def due(self, tally: CountTrial) -> list[Side]:
        """Give a side for each process that the case still has to start."""
        started = [child.side for child, owner in self._running.items() if owner is tally]
        return [
            side
            for side, counts in tally.counts.items()
            if side not in tally.errors
            for _ in range(self._rounds - len(counts) - started.count(side))
        ]

    def is_idle(self, tally: CountTrial) -> bool:
        return not self.due(tally) and tally not in self._running.values()

    def fill(self, tallies: Sequence[CountTrial]) -> None:
        for tally in tallies:
            while sides := self.due(tally):
                alone = tally.alone or any(other.alone for other in self._running.values())
                if len(self._running) >= (1 if alone else self._width):
                    return
                try:
                    self._start(tally, sides[0])
                except CaseError as error:
                    tally.errors[sides[0]] = error

    def receive(self) -> None:
        if not self._running:
            return
        soonest = min(self._running, key=lambda child: child.seconds_left)
        ready, _, _ = select.select(list(self._running), [], [], soonest.seconds_left)
        for child in ready or [soonest]:
            tally = self._running[child]
            try:
                tally.add(child.side, child.receive())
            except CaseError as error:
                if child in self._crowded and error.status != "skipped" and not error.wrong_code:
                    tally.alone = True  # They may not fit in memory, or on a port, together.
                else:
                    tally.errors[child.side] = error
            child.close()
            del self._running[child]
        if not self._running:
            self._locks.close()

    def close(self) -> None:
        for child in self._running:
            child.close()
        self._locks.close()

    def _start(self, tally: CountTrial, side: Side) -> None:
        supervisor, case = self._supervisor, tally.cases[side]
        log = supervisor.workspace.log(case.id, side)
        with log.open("a", encoding="utf-8") as file:
            print(f"# {case.token}: counting", file=file)
        child = self._parents.child(side, tally.case, log)
        self._running[child] = tally
        if len(self._running) > 1:
            self._crowded.update(self._running)
        if case.needs_gpu:  # Or it would disturb another run's times.
            self._locks.enter_context(lock_gpus(self._gpus))
        child.send("count", case=case, code=supervisor.code(side), block_calls=tally.block_calls)
