"""The object that owns a run's fork servers, and starts children in them."""

import contextlib
import dataclasses
import os
import pkgutil
import re
import secrets
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import psutil

from benchgate.disk import home, spool_folder
from benchgate.execution.checkouts.reads import ReadWatch
from benchgate.execution.checkouts.sides import SideSetup
from benchgate.execution.checkouts.variables import benchmark_variables
from benchgate.execution.processes.child import Child
from benchgate.execution.processes.fork_server import ForkServer, Server
from benchgate.execution.processes.side_servers import SideServers
from benchgate.execution.workspace.folder import Workspace
from benchgate.execution.workspace.logs import cut
from benchgate.harness import cache
from benchgate.harness.fast_cores import fast_cores
from benchgate.harness.side_code import Code
from benchgate.plugins import load_kind, locate_kind
from benchgate.records.environment import Software
from benchgate.records.result import Side
from benchgate.records.suite import Suite

if TYPE_CHECKING:
    from benchgate.execution.trials.runner import Runner

_START_SECONDS = 2.0
"""Roughly what a fork server takes to import torch."""


class Supervisor:
    """Sides with one interpreter share their fork servers, and import their code after the fork.

    In a comparison, a side whose imports are slow gets ``side_servers`` that have done them.

    Servers are numbered. A comparison uses 0 and 1, which have different hash seeds, so that the
    second can confirm an alarm from the first. Higher numbers mean those two again, unless the
    sides cannot share them: each pair then has a bias, and an alarm needs more pairs.
    A *bare* server preloads nothing, whatever other cases' pilots imported.
    """

    def __init__(self, workspace: Workspace, suite: Suite, sides: Mapping[Side, SideSetup]) -> None:
        self.workspace, self.suite, self.sides = workspace, suite, sides
        self.cores = _rank_cores()
        self._cache = home() / "cache"
        self._variables = {"BENCHGATE_SPOOL": str(spool_folder()), cache.VARIABLE: str(self._cache)}
        self._runners: dict[str, Runner] = {}
        self._servers: dict[tuple[object, ...], ForkServer] = {}
        self._preloaded: dict[Side, dict[str, None]] = {side: {} for side in sides}
        self.side_servers = SideServers(
            self._preloaded_server, workspace.log, self._side_server_request
        )
        self.side_servers.traced = workspace.job.changed
        self._numbers = range(2 if self.compares else 1)
        # A run that compares nothing always has the same seed, so that one night is like the next.
        self._first_seed = secrets.randbelow(2**31) if self.compares else 0

    def __enter__(self) -> Self:
        self.reads = ReadWatch([setup.code for setup in self.sides.values()])
        for side in self.sides:
            for number in self._numbers:
                self._server(side, number)
        return self

    def __exit__(self, *_: object) -> None:
        for runner in self._runners.values():
            runner.close()
        self.reads.close()
        self.side_servers.close()
        for server in self._servers.values():
            server.close()
        for folder in self._cache.glob("*"):
            cache.prune(folder)

    @property
    def compares(self) -> bool:
        return len(self.sides) > 1

    @property
    def shares_servers(self) -> bool:
        return len({setup.server_key for setup in self.sides.values()}) == 1

    def suite_of(self, side: Side) -> Suite:
        """Return the run's suite, with the side's own ``env``: a change to that is a change."""
        env = self.sides[side].env
        return self.suite if env is None else dataclasses.replace(self.suite, env=env)

    def runner(self, kind: str) -> "Runner":
        """Return the object that lists and measures a kind's cases in this run."""
        if kind not in self._runners:
            self._runners[kind] = pkgutil.resolve_name(load_kind(kind).runner)(self)
        return self._runners[kind]

    def code(self, side: Side) -> Code:
        code = self.sides[side].code
        if not self.compares:
            return code
        # Each side builds torch extensions in its own folder, or one would load the other's.
        folder = self.workspace.folder / "extensions" / side
        return dataclasses.replace(code, variables={"TORCH_EXTENSIONS_DIR": str(folder)})

    def locate(self, side: Side, kind: str) -> dict[str, Any]:
        """Return the arguments that tell a child where the side's code and the kind are."""
        return {"code": self.code(side), "kind": locate_kind(kind)}

    def software(self, side: Side) -> Software:
        return Software(**self._server(side, 0).ask("describe"))

    def preload(self, side: Side, modules: Sequence[str]) -> None:
        """Have the side's fork servers import these modules before they next start a child."""
        self._preloaded[side] |= dict.fromkeys(modules)

    def preloading_ignores(self, side: Side, variables: Mapping[str, str | None]) -> bool:
        """Return whether a preloaded module reads one of these, and so would miss its value."""
        return bool(self._preloaded_server(side, 0).ask("missed_any", variables=variables))

    def seconds_to_start(self, number: int, bare: bool) -> float:
        """Estimate how long a round would wait for this number's servers to import torch."""
        started = self._key("head", number, bare) in self._servers
        return 0.0 if started or self.shares_servers else _START_SECONDS

    def await_servers(self, number: int, bare: bool) -> None:
        """Start the sides' new servers at once, and keep the wait out of the cost of a round."""
        if self.seconds_to_start(number, bare):
            started = time.monotonic()
            for server in [self._preloaded_server(side, number, bare) for side in self.sides]:
                server.ask("preload", modules=[])  # It answers once it has imported torch.
            self.side_servers.seconds_waited += time.monotonic() - started

    def ask_once(self, side: Side, log: Path, timeout: float, op: str, **arguments: Any) -> Any:
        """Start a child for one request, and return its answer."""
        with self.children([(side, log)], timeout) as (child,):
            return child.ask(op, **arguments)

    @contextlib.contextmanager
    def children(
        self,
        wanted: Sequence[tuple[Side, Path]],
        timeout: float,
        server: int = 0,
        side_servers: Mapping[Side, Server] | None = None,
        bare: bool = False,
    ) -> Iterator[list[Child]]:
        """Start a child for each pair of a side and a log, in order, and end them afterwards.

        They come from the ``side_servers`` if there are any, and else from the numbered ``server``.
        """
        origins = side_servers or {
            side: self._preloaded_server(side, server, bare) for side, _ in wanted
        }
        for each in self._servers.values():
            each.wait()  # Nothing is measured while a server is importing.
        children: list[Child] = []
        try:
            for side, log in wanted:
                children.append(Child(origins[side], side, log, timeout, self.suite.spawn))
            yield children
        finally:
            for child in children:
                child.kill()
            for child in children:
                child.close()
            # Cut the logs last: a daemon that one side started prints until all children are gone.
            for _, log in wanted:
                cut(log)

    def _preloaded_server(self, side: Side, number: int, bare: bool = False) -> ForkServer:
        """Return a server. All that preload begin now, as together they take no longer than one."""
        for each in () if bare else {*self._numbers, number}:
            self._server(side, each).preload([*self._preloaded[side]])
        return self._server(side, number, bare)

    def _side_server_request(self, side: Side) -> dict[str, Any]:
        return {"code": self.code(side), "preloaded": [*self._preloaded[side]]}

    def _key(self, side: Side, number: int, bare: bool) -> tuple[int, tuple[object, ...]]:
        """Return a server's serial number, which sets its hash seed, and what it runs."""
        pair, group = divmod(number % 2 if self.shares_servers else number, 2)
        return 4 * pair + 2 * bare + group, self.sides[side].server_key

    def _server(self, side: Side, number: int, bare: bool = False) -> ForkServer:
        setup = self.sides[side]
        serial, _ = key = self._key(side, number, bare)
        if key not in self._servers or not self._servers[key].alive:
            variables = benchmark_variables(self.suite_of(side)) | self._variables
            self._servers[key] = ForkServer(
                setup.python,
                {"PYTHONHASHSEED": str(self._first_seed + serial)} | variables,
                setup.server_paths,
                self.workspace.log("parent", side, str(serial)),
            )
        return self._servers[key]


def _rank_cores() -> list[int]:
    """Return the cores to pin cases to, best first.

    Performance cores come before efficient ones, one hardware thread of each physical core before
    any second one, idle cores before busy ones, and high numbers before core 0, which does most of
    the system's work.
    """
    busy = psutil.cpu_percent(interval=0.05, percpu=True)
    allowed = os.sched_getaffinity(0) if sys.platform == "linux" else range(len(busy))
    loaded = {core for core, percent in enumerate(busy) if percent > 50}
    fast = fast_cores(allowed)
    return sorted(allowed, key=lambda c: (c not in fast, _is_second_thread(c), c in loaded, -c))


def _is_second_thread(core: int) -> bool:
    siblings = Path(f"/sys/devices/system/cpu/cpu{core}/topology/thread_siblings_list")
    return siblings.exists() and re.split(r"\D", siblings.read_text())[0] != str(core)
