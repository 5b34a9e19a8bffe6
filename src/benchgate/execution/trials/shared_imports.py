"""Choosing how much of a case's imports its rounds inherit, and checking that it changes nothing.

There are three levels, and a case steps down one whenever it is in doubt:

1. the header of its file, and every module that the pilots of that file's cases imported;
2. the header alone, which runs just as it would in a fresh process;
3. nothing but torch.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from benchgate.execution.processes.fork_server import SideServer
from benchgate.execution.processes.side_servers import Imports
from benchgate.execution.processes.supervisor import Supervisor
from benchgate.plugins import load_kind, locate_kind
from benchgate.records.case import Case
from benchgate.records.metric import PEAK_MEMORY
from benchgate.records.result import Side


@dataclass(frozen=True)
class Trace:
    """What one process of a case ran, as ``harness.tracing`` describes it."""

    constants: dict[str, str]
    functions: str
    polls: bool
    works_alone: bool
    """Whether the calling thread did the call's work, and seldom slept."""
    sets_variables: bool
    runs_change: bool = False
    """Whether it ran a function of a changed file."""
    compiled: bool = False

    @classmethod
    def of(cls, constants: dict[str, str], call: dict[str, Any] | None) -> "Trace | None":
        return cls(constants, **call) if call else None


class SharedImports:
    def __init__(self, supervisor: Supervisor, cases: Mapping[Side, Case]) -> None:
        self._supervisor, self._cases = supervisor, cases
        # A plain run shares only a kind's own header, so that other cases stay comparable with
        # their history, which was measured without sharing.
        wanted = supervisor.compares or bool(cases["head"].header)
        self.allowed = wanted and not supervisor.suite.spawn
        self.bare = False
        """Whether the case sets a variable that a preloaded module reads. It then gets none."""
        self.in_use = False
        """Whether the latest children came from side servers."""
        self.unchecked = False
        """Whether those inherited modules, and must be shown to behave as their pilots did."""
        self.ran_ahead = False
        """Whether any children inherited modules that their set-up would have imported."""
        self.needed: dict[Side, list[str]] = {}
        """The modules that each side's pilot had to import."""
        self.variables: dict[Side, dict[str, str | None]] = {}
        """The environment variables that each side's pilot changed."""
        self.traces: dict[Side, Trace | None] = {}
        self._modules: Mapping[Side, tuple[str, ...]] = {}
        self._checked = False

    def inherit(self, modules: Mapping[Side, tuple[str, ...]]) -> None:
        """Have rounds inherit these modules, if there is a way to check that it does no harm."""
        # What set-up imports is part of its memory, and would go uncounted.
        memory_gated = PEAK_MEMORY.name in self._supervisor.suite.gated_metrics
        wanted = any(self.needed.values()) and not self.bare and not memory_gated
        if wanted and all(self.traces.values()):
            self._modules = modules
        self._supervisor.side_servers.close_those_that_compiled(self._imports("head").file)

    def go_bare_if_needed(self) -> bool:
        """Stop inheriting modules if one reads a variable that the case sets. Return whether so.

        The answer can change after the pilot, as later cases add to the preloaded modules.
        """
        changes = [each for each in self.variables.items() if each[1] and not self.bare]
        if needed := any(self._supervisor.preloading_ignores(*each) for each in changes):
            self.bare, self._modules = True, {}
        return needed

    def seconds_to_start(self, number: int) -> float:
        return self._supervisor.side_servers.seconds_to_start(self._imports("head").file, number)

    def servers(self, sides: Sequence[Side], number: int, timeout: float) -> dict[Side, SideServer]:
        """Return the side servers to fork from, at the highest level that works, or none."""
        found: dict[Side, SideServer] = {}
        self.unchecked = False
        threads = self._cases["head"].threads
        for modules in ({}, self._modules) if self.allowed else ():
            wanted = {side: self._imports(side, modules.get(side, ())) for side in sides}
            if any(imports.owner for imports in wanted.values()) and (
                servers := self._supervisor.side_servers.find(wanted, number, timeout, threads)
            ):
                found, self.unchecked = servers, any(modules.values()) and not self._checked
        self.in_use = bool(found)
        return found

    def check(self, traces: Mapping[Side, Trace | None]) -> bool:
        """Return whether a round ran what its pilot did. If not, stop inheriting modules.

        It may not, if set-up configures a module before importing it, or if a module that another
        case needs patches this one's code.
        """
        alike = all(self._is_like_pilot(side, trace) for side, trace in traces.items())
        self._checked = alike and traces.keys() == self.traces.keys()
        self.ran_ahead |= alike and any(self.needed.values())
        if not alike:
            self._modules = {}
        return alike

    def _is_like_pilot(self, side: Side, trace: Trace | None) -> bool:
        pilot, needed = self.traces[side], self.needed[side]
        if not trace or not pilot or trace.functions != pilot.functions:
            return False
        if trace.sets_variables and needed:
            return False
        known = pilot.constants.keys() & {*needed, "torch"}
        return all(trace.constants.get(name) == pilot.constants[name] for name in known)

    def _imports(self, side: Side, modules: tuple[str, ...] = ()) -> Imports:
        case = self._cases[side]
        if case.header:
            path, text = case.header
            return Imports(path, modules, (*locate_kind(case.kind).values(), text), self.bare)
        return Imports(case.path if load_kind(case.kind).runs_file else "", modules, (), self.bare)
