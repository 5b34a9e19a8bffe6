"""Reusing a script's processes, so that N timings do not cost N² set-ups.

A process that has been measured at one timing waits there, and goes on when a later one is wanted.
It never goes back, so each of a case's rounds still has a process of its own.
"""

import contextlib
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from benchgate.execution.processes.child import CaseError, Child
from benchgate.execution.processes.fork_server import Server
from benchgate.execution.processes.supervisor import Supervisor
from benchgate.execution.trials.python_trial import PythonTrial
from benchgate.execution.trials.runner import Runner
from benchgate.records.case import Case
from benchgate.records.environment import Environment
from benchgate.records.result import Side

T = TypeVar("T")

_MOST_WAITING = 12
"""The most processes kept waiting. A plain run needs one for its pilots, and one a round."""


@dataclass
class _Group:
    """Children that were started together, and wait at a timing."""

    key: object
    children: list[Child]
    ending: contextlib.ExitStack
    position: tuple[int, ...]
    """Each side's timing, by index. They differ when a provider is ranked against its baseline."""


class _Waiting:
    def __init__(self) -> None:
        self._groups: list[_Group] = []
        self._most = _MOST_WAITING

    def take(self, key: object, position: tuple[int, ...]) -> _Group | None:
        """Remove and return the group that waits closest before ``position``, if there is one."""
        fit = (
            g for g in self._groups if g.key == key and all(map(operator.lt, g.position, position))
        )
        if group := max(fit, key=lambda group: group.position, default=None):
            self._groups.remove(group)
            if not all(child.alive for child in group.children):
                group.ending.close()
                return self.take(key, position)
        return group

    def put(self, group: _Group) -> None:
        self._groups.append(group)
        while sum(len(each.children) for each in self._groups) > self._most:
            self._groups.pop(0).ending.close()

    def close(self) -> bool:
        """End all of them, keep none from now on, and return whether there were any."""
        groups, self._groups, self._most = self._groups, [], 0
        for group in groups:
            group.ending.close()
        return bool(groups)


class ScriptRunner(Runner):
    def __init__(self, supervisor: Supervisor) -> None:
        super().__init__(supervisor)
        self._waiting = _Waiting()

    def open_trial(
        self, case: Case, environments: Mapping[Side, Environment], base_case: Case | None = None
    ) -> PythonTrial:
        trial = _ScriptTrial(self.supervisor, case, environments, base_case)
        trial.waiting = self._waiting
        return trial

    def close(self) -> None:
        self._waiting.close()


class _ScriptTrial(PythonTrial):
    waiting: _Waiting

    def run_step(self, step: Callable[[], T]) -> T | None:
        """Run a step. If it runs out of memory, end the waiting processes and try once more."""

        def retried_if_out_of_memory() -> T:
            try:
                return step()
            except CaseError as error:
                if not (error.out_of_memory and self.waiting.close()):
                    raise
            return step()

        return super().run_step(retried_if_out_of_memory)

    @contextlib.contextmanager
    def _start(
        self,
        wanted: Sequence[tuple[Side, Path]],
        heading: str,
        server: int,
        origins: Mapping[Side, Server],
        bare: bool,
    ) -> Iterator[list[Child]]:
        purpose, logs = heading.partition(" ")[0], dict(wanted)
        reusable = purpose in ("pilot", "round")
        scripts = {side: (self.cases[side].path, self.cases[side].spec["args"]) for side in logs}
        own_heap = purpose == "round" and self.heap.hides_a_change
        key = purpose, scripts, server, bare, origins, own_heap
        position = tuple(self.cases[side].spec["position"] for side in sorted(logs))
        group = self.waiting.take(key, position) if reusable else None
        with group.ending if group else contextlib.ExitStack() as ending:
            if group:
                children = sorted(group.children, key=lambda child: [*logs].index(child.side))
                for child in children:
                    child.resume(logs[child.side], self.timeout)
            else:
                starting = super()._start(wanted, heading, server, origins, bare)
                children = ending.enter_context(starting)
            yield children
            if reusable:
                self.waiting.put(_Group(key, children, ending.pop_all(), position))
