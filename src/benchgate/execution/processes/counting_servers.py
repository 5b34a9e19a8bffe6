"""The parents whose children count. They have hash seed 0, and run under callgrind if need be."""

from pathlib import Path

from benchgate.errors import InfrastructureError
from benchgate.execution.processes.child import CaseError, Child, ForkServer
from benchgate.execution.processes.supervisor import Supervisor
from benchgate.harness.workload import Launch
from benchgate.records.case import Case
from benchgate.records.result import Side

_PROBE_SECONDS = 120
_CALLGRIND_TIMEOUTS = 10
_CALLGRIND_SECONDS = 120
"""Callgrind translates all that a child runs, however little work the case does."""


class CountingServers:
    """What a parent has imported can move a count, so it depends on no other case of the run."""

    def __init__(self, supervisor: Supervisor, folder: str) -> None:
        self._supervisor, self._folder = supervisor, folder
        self._launches: dict[str, Launch] = {}
        self._parents: dict[tuple[object, ...], ForkServer] = {}
        self._unusable: dict[str, str] = {}
        """Why an interpreter cannot count."""

    def parent(self, side: Side, case: Case) -> ForkServer:
        """Raise CaseError where there is no counter. It imports while the caller goes on."""
        subject, launch = self._supervisor.sides[side], self._launch(side)
        key = (subject.python, case.preload, *subject.parent_paths)
        if key in self._parents and self._parents[key].alive:
            return self._parents[key]
        spawn = self._supervisor.suite.spawn
        self._parents[key] = parent = ForkServer(
            launch.python,
            launch.variables,
            subject.parent_paths,
            self._supervisor.workspace.log("parent", side, "counting"),
            () if spawn else launch.wrapper,
        )
        if not spawn:
            parent.preload(case.preload)
        return parent

    def child(self, side: Side, case: Case, log: Path) -> Child:
        suite, wrapper = self._supervisor.suite, self._launch(side).wrapper
        timeout = case.timeout or suite.timeout
        if wrapper:
            timeout = _CALLGRIND_TIMEOUTS * timeout + _CALLGRIND_SECONDS
        try:
            return Child(self.parent(side, case), side, log, timeout, suite.spawn, wrapper)
        except InfrastructureError as error:
            self._unusable[self._supervisor.sides[side].python] = str(error)
            raise CaseError(side, "skipped", str(error)) from None

    def close(self) -> None:
        for parent in self._parents.values():
            parent.close()

    def _launch(self, side: Side) -> Launch:
        python = self._supervisor.sides[side].python
        if python not in self._launches and python not in self._unusable:
            log = self._supervisor.workspace.log("probe", side)
            try:
                with self._supervisor.children({side: log}, _PROBE_SECONDS) as (child,):
                    self._launches[python] = Launch(**child.ask("find_launch", folder=self._folder))
            except CaseError as error:
                self._unusable[python] = error.reason
        if python in self._unusable:
            raise CaseError(side, "skipped", self._unusable[python])
        return self._launches[python]
