"""Running count trials, several at once: unlike a time, a count does not depend on the load."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence

import psutil

from benchgate.execution.processes.child import CaseError, Child, next_to_answer
from benchgate.execution.processes.counting_servers import CountingServers
from benchgate.execution.processes.gpu_lock import lock_gpus
from benchgate.execution.processes.supervisor import Supervisor
from benchgate.execution.trials.count_trial import CountTrial
from benchgate.records.result import Side
from benchgate.records.run import Progress

_BYTES_A_CHILD = 1 << 30


def run_counts(
    supervisor: Supervisor, trials: Sequence[CountTrial], progress: Progress
) -> Iterator[CountTrial]:
    """Yield each trial as it is finished. At the end, no process is left to disturb a timer."""
    if not trials:
        return
    with (
        tempfile.TemporaryDirectory(prefix="counts-", dir=supervisor.workspace.folder) as folder,
        contextlib.closing(CountingServers(supervisor, folder)) as servers,
        contextlib.closing(_Pool(supervisor, servers)) as pool,
    ):
        # Start all the servers now, so that they import side by side.
        for trial in trials:
            for side in trial.sides:
                with contextlib.suppress(CaseError):  # It is raised again when the trial starts.
                    servers.server(side, trial.case)
        waiting, shown = list(trials), None
        while waiting:
            if shown != (done := len(trials) - len(waiting)):
                progress(f"counting {waiting[0].case.label}", shown := done, len(trials))
            pool.fill(waiting)
            pool.receive()
            for trial in [trial for trial in waiting if pool.is_idle(trial)]:
                trial.drop_unusable()
                if pool.is_idle(trial):
                    waiting.remove(trial)
                    yield trial


class _Pool:
    """The children that are counting now: as many as there are cores and memory for."""

    def __init__(self, supervisor: Supervisor, servers: CountingServers) -> None:
        self._supervisor, self._servers = supervisor, servers
        fitting = psutil.virtual_memory().available // _BYTES_A_CHILD
        self._width = max(1, min(len(supervisor.cores), fitting))
        self._running: dict[Child, CountTrial] = {}
        self._crowded: set[Child] = set()
        """The children that have run beside another."""
        self._locks = contextlib.ExitStack()

    def is_idle(self, trial: CountTrial) -> bool:
        return not self._due(trial) and trial not in self._running.values()

    def fill(self, trials: Sequence[CountTrial]) -> None:
        """Start the processes that are due, in order, until there is no room."""
        for trial in trials:
            while sides := self._due(trial):
                alone = trial.alone or any(other.alone for other in self._running.values())
                if len(self._running) >= (1 if alone else self._width):
                    return
                try:
                    self._start(trial, sides[0])
                except CaseError as error:
                    trial.errors[sides[0]] = error

    def receive(self) -> None:
        """Wait for at least one child to finish, and give its trial the outcome."""
        for child in next_to_answer(self._running) if self._running else ():
            trial = self._running[child]
            try:
                trial.add(child.side, child.receive())
            except CaseError as error:
                if child in self._crowded and error.status != "skipped" and not error.wrong_code:
                    trial.alone = True  # Try again alone: it may have lacked memory, or a port.
                else:
                    trial.errors[child.side] = error
            child.close()
            del self._running[child]
        if not self._running:
            self._locks.close()

    def close(self) -> None:
        for child in self._running:
            child.close()
        self._locks.close()

    def _due(self, trial: CountTrial) -> list[Side]:
        """Return a side for each process that the trial still has to start."""
        started = [child.side for child, owner in self._running.items() if owner is trial]
        return [
            side
            for side in trial.sides
            for _ in range(trial.rounds - len(trial.counts[side]) - started.count(side))
        ]

    def _start(self, trial: CountTrial, side: Side) -> None:
        case = trial.cases[side]
        child = self._servers.child(side, trial.case, trial.log(side, "counting"))
        self._running[child] = trial
        if len(self._running) > 1:
            self._crowded.update(self._running)
        if case.needs_gpu:  # Lock the GPUs, or counting would disturb another run's times.
            self._locks.enter_context(lock_gpus(trial.environments["head"].gpus))
        where = self._supervisor.locate(side, case.kind)
        child.send("count", **where, case=case, block_calls=trial.block_calls)
