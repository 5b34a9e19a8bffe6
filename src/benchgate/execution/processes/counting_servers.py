"""The fork servers whose children count. They have hash seed 0, and may run under callgrind."""

from pathlib import Path

from benchgate.errors import InfrastructureError
from benchgate.execution.processes.child import CaseError, Child
from benchgate.execution.processes.fork_server import ForkServer
from benchgate.execution.processes.supervisor import Supervisor
from benchgate.harness.workload import Launch
from benchgate.records.case import Case
from benchgate.records.result import Side

_PROBE_SECONDS = 120
_CALLGRIND_TIMEOUTS = 10
_CALLGRIND_SECONDS = 120
"""Added to a timeout, as callgrind translates all that a child runs however small the case is."""


class CountingServers:
    """Keeps a server for each interpreter and each set of preloaded modules.

    What a server has imported can move a count, so it must not depend on the run's other cases.
    """

    def __init__(self, supervisor: Supervisor, folder: str) -> None:
        self._supervisor, self._folder = supervisor, folder
        self._launches: dict[str, Launch] = {}
        self._servers: dict[tuple[object, ...], ForkServer] = {}
        self._unusable: dict[str, str] = {}
        """Why an interpreter cannot count."""

    def server(self, side: Side, case: Case) -> ForkServer:
        """Return the case's server, which may still be importing. With no counter, raise."""
        setup, launch = self._supervisor.sides[side], self._launch(side)
        key = (setup.python, case.preload, *setup.server_paths)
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
            self._unusable[self._supervisor.sides[side].python] = str(error)
            raise CaseError(side, "skipped", str(error)) from None

    def close(self) -> None:
        for server in self._servers.values():
            server.close()

    def _launch(self, side: Side) -> Launch:
        """Ask the side's interpreter, once, how it must be started to have a counter."""
        supervisor, python = self._supervisor, self._supervisor.sides[side].python
        if python not in self._launches and python not in self._unusable:
            log = supervisor.workspace.log("probe", side)
            try:
                self._launches[python] = Launch(
                    **supervisor.ask_once(
                        side, log, _PROBE_SECONDS, "find_launch", folder=self._folder
                    )
                )
            except CaseError as error:
                self._unusable[python] = error.reason
        if python in self._unusable:
            raise CaseError(side, "skipped", self._unusable[python])
        return self._launches[python]
