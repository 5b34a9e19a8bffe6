"""Keeping fork servers that have imported one side's code, where that is safe and saves time."""

import random
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from benchgate.errors import InfrastructureError
from benchgate.execution.processes.fork_server import Server, SideServer
from benchgate.execution.workspace import logs
from benchgate.records.result import Side

_MOST_KEPT = 6
"""How many pairs of a side and a benchmark file keep their servers, and so a copy of their imports.

Servers past the first two are kept for one file only.
"""
_WORTHWHILE_SECONDS = 0.1
"""Each child repeats imports that are quicker than this. Both sides then share one fork server,
so its bias cancels out."""
_MANY_MODULES = 50
"""A server that must restart anyway does so as soon as it lacks this many of torch's modules."""


@dataclass(frozen=True)
class Imports:
    """What a side server runs before it forks."""

    file: str = ""
    """The benchmark file whose header it runs, if any."""
    modules: tuple[str, ...] = ()
    begin: tuple[str, ...] = ()
    """For a kind with a header of its own: where it is, and the argument of ``Cases.begin``."""
    bare: bool = False
    """Whether it starts from a fork server that has preloaded nothing."""

    @property
    def header(self) -> "Imports":
        return replace(self, modules=())

    @property
    def owner(self) -> object:
        """The key under which servers are kept and closed together."""
        return self.file or self.modules


@dataclass(frozen=True)
class _Report:
    hazard: str | None
    """Why the server must not fork; None if it may. Empty if its imports failed."""
    seconds: float = 0.0
    used_threads: bool = False
    """Whether the imports read or set torch's thread count, which was 1."""
    compiled: bool = False
    """Whether some module had no bytecode yet."""


class SideServers:
    def __init__(
        self,
        origin: Callable[[Side, int, bool], Server],
        log: Callable[..., Path],
        request: Callable[[Side], dict[str, Any]],
    ) -> None:
        """``origin`` gives a side's numbered server, bare or not, that has none of its code.

        ``request`` gives the arguments of ``import_ahead`` that depend on the side alone.
        """
        self._origin, self._log, self._request = origin, log, request
        self._servers: dict[tuple[Side, int, Imports], SideServer] = {}
        self.traced = False
        """Whether new servers note the files that their imports run, which slows their children."""
        self.seconds_waited = 0.0
        self._recent: dict[tuple[Side, object], None] = {}
        """Each side and ``Imports.owner`` that may have servers, in the order of their last use."""
        self._compiled: set[tuple[Side, int, Imports]] = set()
        self._importing: set[tuple[Side, int, Imports]] = set()
        self._reports: dict[tuple[Side, Imports], _Report] = {}

    @property
    def hazards(self) -> set[str]:
        """Why slow imports could not be shared by rounds, such as "started a thread"."""
        slow = (r for r in self._reports.values() if r.seconds >= _WORTHWHILE_SECONDS)
        return {report.hazard for report in slow if report.hazard}

    def begin(self, wanted: Mapping[Side, Imports]) -> None:
        """Have the sides' first servers begin to import, if there is room for them."""
        if len(self._recent) < _MOST_KEPT and self._may_serve(wanted, 1):
            for side, imports in wanted.items():
                self._begin(side, 0, imports)

    def find(
        self, wanted: Mapping[Side, Imports], number: int, timeout: float, threads: int | None
    ) -> dict[Side, SideServer]:
        """Return a ready server for every side or for none, so that the sides are treated alike.

        ``threads`` is the count that its children will run with; None is torch's default.
        """
        if self._may_serve(wanted, threads):
            for side, imports in wanted.items():
                self._begin(side, number, imports)
            # Have the other side's server catch up now too, rather than by itself later.
            for key in [*self._servers]:
                if key[0] not in wanted and key[1] == number and key[2] in wanted.values():
                    self._begin(*key)
        started = time.monotonic()
        self._wait(timeout)  # For all of them: nothing is measured while a server is importing.
        self.seconds_waited += time.monotonic() - started
        if self._may_serve(wanted, threads):
            return {side: self._servers[side, number, each] for side, each in wanted.items()}
        useless = [key for key in wanted.items() if not self._may_serve(dict([key]), 1)]
        self.close(lambda side, _, imports: (side, imports) in useless)
        return {}

    def seconds_to_start(self, file: str, number: int) -> float:
        """Estimate what a file's servers of this number would take to import; 0 if they have."""
        if any(key[1] == number and key[2].file == file for key in self._servers):
            return 0.0
        used = {(side, imports) for side, _, imports in self._servers if imports.file == file}
        # Take the quicker side, as the other's report may include compiling its source.
        return min(
            (sum(self._reports[key].seconds for key in used if key[0] == side) for side, _ in used),
            default=0.0,
        )

    def close_those_that_compiled(self, file: str) -> None:
        """Close a file's servers that had to compile source, so that they restart from bytecode.

        The compiler leaves a heap in which calls take 1 to 4% longer, and often only head needs it.
        """
        compiled = {key[:2] for key in self._compiled if key[2].file == file}
        self.close(lambda side, number, each: (side, number) in compiled and each.file == file)

    def close(self, chosen: Callable[[Side, int, Imports], bool] = lambda *_: True) -> None:
        # The latest first, as it may be a fork of an earlier one.
        for key in [key for key in reversed(self._servers) if chosen(*key)]:
            self._importing.discard(key)
            self._compiled.discard(key)
            self._servers.pop(key).close()

    def _may_serve(self, wanted: Mapping[Side, Imports], threads: int | None) -> bool:
        reports = [self._reports[key] for key in wanted.items() if key in self._reports]
        if any(r.hazard is not None or (r.used_threads and threads != 1) for r in reports):
            return False
        headers = (self._reports.get((side, each.header)) for side, each in wanted.items())
        if any(header and header.hazard is not None for header in headers):
            return False
        return len(reports) < len(wanted) or any(r.seconds >= _WORTHWHILE_SECONDS for r in reports)

    def _begin(self, side: Side, number: int, imports: Imports) -> None:
        """Have a server import what it still lacks. A new one is forked from its header's."""
        self._recent.pop((side, imports.owner), None)
        self._recent[side, imports.owner] = None
        if len(self._recent) > _MOST_KEPT:
            del self._recent[oldest := next(iter(self._recent))]
            self.close(lambda whose, _, each: (whose, each.owner) == oldest)
        if number > 1:
            file = imports.file  # The sides' files differ if base falls back to its own.
            self.close(lambda whose, n, each: whose == side and n > 1 and each.file != file)
        if (key := (side, number, imports)) in self._importing:
            return
        request = self._request(side) | vars(imports)
        preloaded = [] if request.pop("bare") else request["preloaded"]
        must_restart = key in self._compiled and not imports.modules
        if must_restart and len({*preloaded} - self._servers[key].preloaded) > _MANY_MODULES:
            self.close(lambda whose, n, each: (whose, n, each.file) == (side, number, imports.file))
        ready = key in self._servers and self._servers[key].alive
        if not ready:
            if dead := self._servers.pop(key, None):
                dead.close()
            header = self._servers.get((side, number, imports.header))
            origin = header if header and header.alive else self._origin(side, number, imports.bare)
            self._servers[key] = SideServer(origin, self._log("imports", side, str(number)))
        server = self._servers[key]
        request["preloaded"] = server.claim(preloaded)
        if request["preloaded"] or not ready:
            layout = random.getrandbits(32)
            server.send("import_ahead", **request, layout=layout, traced=self.traced)
            self._importing.add(key)

    def _wait(self, timeout: float) -> None:
        while self._importing:
            side, _, imports = key = self._importing.pop()
            try:
                with logs.bounded(self._servers[key].log):
                    report = _Report(**self._servers[key].wait(timeout))
            except InfrastructureError:
                report = _Report(hazard="")
            if report.compiled:
                self._compiled.add(key)
            # Keep the first report, unless this one rules the server out. A time near the limit
            # would otherwise move a case from one sort of server to the other.
            if (side, imports) not in self._reports or report.hazard is not None:
                self._reports[side, imports] = report
