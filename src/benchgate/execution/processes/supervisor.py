"""Owns the parents of a run, and starts children in them."""

import contextlib
import dataclasses
import os
import re
import secrets
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Self

import psutil

from benchgate.execution.checkouts.sides import SideSetup
from benchgate.execution.checkouts.variables import benchmark_variables
from benchgate.execution.processes.child import Child, ForkServer
from benchgate.execution.workspace.folder import Workspace, home, spool_folder
from benchgate.execution.workspace.logs import cut
from benchgate.harness import cache
from benchgate.harness.imports import Code
from benchgate.records.environment import Software
from benchgate.records.result import Side
from benchgate.records.suite import Suite


class Supervisor:
    """Sides that share an interpreter share their parents, and import their code after the fork.

    A comparison has two parents with different hash seeds, so that one can check the other.
    """

    def __init__(
        self, workspace: Workspace, suite: Suite, subjects: Mapping[Side, SideSetup]
    ) -> None:
        self.workspace, self.suite, self.sides = workspace, suite, subjects
        self.cores = rank_cores()
        self._cache = home() / "cache"
        self._variables = benchmark_variables(suite) | {
            "BENCHGATE_SPOOL": str(spool_folder()),
            cache.VARIABLE: str(self._cache),
        }
        self._parents: dict[tuple[object, ...], ForkServer] = {}
        self._numbers = range(len(subjects))
        # A run that compares nothing keeps one seed, so that one night is like the next.
        self._first_seed = secrets.randbelow(2**31) if len(subjects) > 1 else 0

    def __enter__(self) -> Self:
        for side in self.sides:
            for number in self._numbers:
                self._parent(side, number)
        return self

    def __exit__(self, *_: object) -> None:
        for parent in self._parents.values():
            parent.close()
        for folder in self._cache.glob("*"):
            cache.prune(folder)

    @property
    def shares_parents(self) -> bool:
        return len({(s.python, *s.parent_paths) for s in self.sides.values()}) == 1

    def code(self, side: Side) -> Code:
        code = self.sides[side].code
        if len(self.sides) == 1:
            return code
        # Torch builds an extension in a folder named after it: one side would load the other's.
        folder = self.workspace.folder / "extensions" / side
        return dataclasses.replace(code, variables={"TORCH_EXTENSIONS_DIR": str(folder)})

    def software(self, side: Side) -> Software:
        return Software(**self._parent(side, 0).ask("describe"))

    def preload(self, side: Side, modules: Sequence[str]) -> None:
        for number in self._numbers:
            self._parent(side, number).preload(modules)

    @contextlib.contextmanager
    def children(
        self, logs: Mapping[Side, Path], timeout: float, parent: int = 0
    ) -> Iterator[list[Child]]:
        """Start a child for each side, in the order given."""
        for other in self._parents.values():
            other.wait()  # Nothing is measured while a parent is importing.
        children: list[Child] = []
        try:
            for side, log in logs.items():
                children.append(
                    Child(self._parent(side, parent), side, log, timeout, self.suite.spawn)
                )
            yield children
        finally:
            for child in children:
                child.kill()
            for child in children:
                child.close()
            for log in logs.values():
                cut(log)  # A daemon that a side started can print until the last child has ended.

    def _parent(self, side: Side, number: int) -> ForkServer:
        subject = self.sides[side]
        key = (subject.python, number, *subject.parent_paths)
        if key not in self._parents or not self._parents[key].alive:
            self._parents[key] = ForkServer(
                subject.python,
                {"PYTHONHASHSEED": str(self._first_seed + number)} | self._variables,
                subject.parent_paths,
                self.workspace.log("parent", side, str(number)),
            )
        return self._parents[key]


def rank_cores() -> list[int]:
    """Best first: one thread of each physical core, idle ones first, far from core 0's work."""
    busy = psutil.cpu_percent(interval=0.05, percpu=True)
    allowed = os.sched_getaffinity(0) if sys.platform == "linux" else range(len(busy))
    loaded = {core for core, percent in enumerate(busy) if percent > 50}
    return sorted(allowed, key=lambda core: (_is_second_thread(core), core in loaded, -core))


def _is_second_thread(core: int) -> bool:
    siblings = Path(f"/sys/devices/system/cpu/cpu{core}/topology/thread_siblings_list")
    return siblings.exists() and re.split(r"\D", siblings.read_text())[0] != str(core)
