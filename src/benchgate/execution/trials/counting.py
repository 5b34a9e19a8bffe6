"""Running count trials, several at once: unlike a time, a count does not depend on the load."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import psutil

from benchgate.errors import InfrastructureError
from benchgate.execution.processes.child import CaseError, Child, next_to_answer
from benchgate.execution.processes.fork_server import ForkServer
from benchgate.execution.processes.gpu_lock import lock_gpus
from benchgate.execution.processes.supervisor import Supervisor
from benchgate.execution.trials.count_trial import CountTrial
from benchgate.harness.workload import Launch
from benchgate.records.case import Case
from benchgate.records.result import Side
from benchgate.records.run import Progress

_BYTES_A_CHILD = 1 << 30
_PROBE_SECONDS = 120
_CALLGRIND_TIMEOUTS = 10
_CALLGRIND_SECONDS = 120
"""Added to a timeout, as callgrind translates all that a child runs however small the case is."""


def run_counts(
    supervisor: Supervisor, trials: Sequence[CountTrial], progress: Progress
) -> Iterator[CountTrial]:
    """Yield each trial as it is finished. At the end, no process is left to disturb a timer."""
    if not trials:
        return
    with (
        tempfile.TemporaryDirectory(prefix="counts-", dir=supervisor.workspace.folder) as folder,
        contextlib.closing(_Servers(supervisor, folder)) as servers,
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


class _Servers:
    """The counting fork servers: one for each interpreter and each set of preloaded modules.

    What a server has imported can move a count, so it must not depend on the run's other cases.
    """

    def __init__(self, supervisor: Supervisor, folder: str) -> None:
        self._supervisor, self._folder = supervisor, folder
        self._launches: dict[object, Launch] = {}
        self._servers: dict[tuple[object, ...], ForkServer] = {}
        self._unusable: dict[object, str] = {}
        """Why an interpreter cannot count."""

    def server(self, side: Side, case: Case) -> ForkServer:
        """Return the case's server, which may still be importing. With no counter, raise."""
        setup, launch = self._supervisor.sides[side], self._launch(side)
        key = (case.preload, *setup.server_key)
        if key in self._servers and self._servers[key].alive:
            return self._servers[key]
        spawn = self._supervisor.suite.spawn
        self._servers[key] = server = ForkServer(
            launch.python,
            launch.variables,
            setup.server_paths,
            self._supervisor.workspace.log("parent", side, "counting"),
            () if spawn else launch.wrapper,
        )
        if not spawn:
            server.preload(case.preload)
        return server

    def child(self, side: Side, case: Case, log: Path) -> Child:
        suite, wrapper = self._supervisor.suite, self._launch(side).wrapper
        timeout = case.timeout or suite.timeout
        if wrapper:
            timeout = _CALLGRIND_TIMEOUTS * timeout + _CALLGRIND_SECONDS
        try:
            return Child(self.server(side, case), side, log, timeout, suite.spawn, wrapper)
        except InfrastructureError as error:
            self._unusable[self._supervisor.sides[side].server_key] = str(error)
            raise CaseError(side, "skipped", str(error)) from None

    def close(self) -> None:
        for server in self._servers.values():
            server.close()

    def _launch(self, side: Side) -> Launch:
        """Ask the side's interpreter, once, how it must be started to have a counter."""
        supervisor, key = self._supervisor, self._supervisor.sides[side].server_key
        if key not in self._launches and key not in self._unusable:
            log = supervisor.workspace.log("probe", side)
            try:
                self._launches[key] = Launch(
                    **supervisor.ask_once(
                        side, log, _PROBE_SECONDS, "find_launch", folder=self._folder
                    )
                )
            except CaseError as error:
                self._unusable[key] = error.reason
        if key in self._unusable:
            raise CaseError(side, "skipped", self._unusable[key])
        return self._launches[key]


class _Pool:
    """The children that are counting now: as many as there are cores and memory for."""

    def __init__(self, supervisor: Supervisor, servers: _Servers) -> None:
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
