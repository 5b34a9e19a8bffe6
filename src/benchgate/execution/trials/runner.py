"""The supervisor's part of a kind: how its cases are listed, built and measured."""

from collections.abc import Mapping, Sequence
from typing import Any

from benchgate.errors import InputError
from benchgate.execution.processes.child import CaseError
from benchgate.execution.processes.fork_server import SideServer
from benchgate.execution.processes.side_servers import Imports
from benchgate.execution.processes.supervisor import Supervisor
from benchgate.execution.trials.python_trial import PythonTrial
from benchgate.execution.trials.timed_trial import TimedTrial
from benchgate.plugins import load_kind
from benchgate.records.case import Case
from benchgate.records.environment import Environment
from benchgate.records.limits import MAX_CASES
from benchgate.records.result import Side
from benchgate.records.suite import Entry, Suite

_LEAST_LISTING_SECONDS = 120
"""Listing gets at least this, since a timeout that suits the cases may not cover an import."""
_PREBUILD_SECONDS = 3600


class Runner:
    """Lists, prebuilds and measures cases in forked Python processes. A kind may subclass it.

    A run has one runner for each kind, so it may hold what that kind's cases share.
    """

    def __init__(self, supervisor: Supervisor) -> None:
        self.supervisor = supervisor
        self._imported: dict[tuple[Side, str], list[str]] = {}
        """By side and an entry's options, the preloadable modules that listing it imported."""

    def list_cases(self, side: Side, suite: Suite, entry: Entry, most: int) -> list[Case] | int:
        """Return an entry's cases, or only their number if it declares more than ``most``."""
        try:
            return self._expand(side, suite, entry, most=most)
        except CaseError:
            # A file that skips as a whole becomes one case, which skips again with its reason.
            path = suite.path.parent / (entry.options.get("path") or entry.kind)
            return [Case(entry.kind, path.stem, path.stem, path=str(path))]

    def match_to_head(self, base_cases: list[Case]) -> list[Case]:
        """Return base's cases. Where head lists the same case under another id, use head's id."""
        return base_cases

    def prebuild(self, side: Side, cases: Sequence[Case]) -> None:
        """Do the work that these cases share, or raise CaseError."""
        supervisor, kind = self.supervisor, cases[0].kind
        log, where = supervisor.workspace.log("prebuild", kind, side), supervisor.locate(side, kind)
        supervisor.ask_once(side, log, _PREBUILD_SECONDS, "prebuild", **where, cases=cases)

    def open_trial(
        self, case: Case, environments: Mapping[Side, Environment], base_case: Case | None = None
    ) -> TimedTrial:
        return PythonTrial(self.supervisor, case, environments, base_case)

    def close(self) -> None:
        """End whatever it started. The supervisor calls this when the run ends."""

    def _expand(self, side: Side, suite: Suite, entry: Entry, **request: Any) -> list[Case] | int:
        """Ask a child for the entry's cases. Raise CaseError if it skips, and else InputError.

        Each entry has its own process, as its cases will: two files may have like-named siblings.
        """
        supervisor = self.supervisor
        usual = {"options": entry.options, "folder": str(suite.path.parent), "most": MAX_CASES}
        request = supervisor.locate(side, entry.kind) | usual | request
        timeout = max(suite.timeout, _LEAST_LISTING_SECONDS)
        wanted = [(side, supervisor.workspace.log("expand", side))]
        servers = self._side_servers(side, entry, timeout)
        try:
            with supervisor.children(wanted, timeout, side_servers=servers) as (child,):
                listed = child.ask("expand", **request)
                if supervisor.compares:
                    self._preload_common(side, entry, child.ask("preloadable"))
        except CaseError as error:
            if error.status == "skipped":
                raise
            raise InputError(f"{entry.where}: {error.reason}") from None
        return listed if isinstance(listed, int) else [*map(Case.from_json, listed)]

    def _preload_common(self, side: Side, entry: Entry, modules: list[str]) -> None:
        """Preload what both sides' listings imported. The rest must show in ``import_time``."""
        sides, options = self.supervisor.sides, repr(entry.options)
        self._imported[side, options] = modules
        common = {*modules}.intersection(*(self._imported.get((s, options), ()) for s in sides))
        for each in sides:
            self.supervisor.preload(each, [name for name in modules if name in common])

    def _side_servers(self, side: Side, entry: Entry, timeout: float) -> dict[Side, SideServer]:
        """Begin the imports that an entry's pilots will need, and return a server to list it in.

        Base lists its own file, which those servers have not run, so it gets none.
        """
        supervisor = self.supervisor
        if not supervisor.compares or supervisor.suite.spawn or not load_kind(entry.kind).runs_file:
            return {}
        file = (supervisor.suite.path.parent / entry.options["path"]).resolve()
        wanted = dict.fromkeys(supervisor.sides, Imports(str(file)))
        if side == "base":
            supervisor.side_servers.begin(wanted)
            return {}
        return supervisor.side_servers.find(wanted, 0, timeout, threads=None)
