"""What the nights and backfills of one suite and branch remember, as a JSON file in the store."""

import re
import shlex
from collections.abc import Callable
from dataclasses import astuple, dataclass, field
from typing import Annotated, Any, TypeVar

from pydantic import Field, TypeAdapter

from benchgate.history.records import ConfirmedStep, Regression, SuiteBranch
from benchgate.records.case import digest
from benchgate.store import DamagedFileError, MissingFileError
from benchgate.store.documents import check_stamp, decode_document, encode_document
from benchgate.store.location import Store

T = TypeVar("T")


@dataclass(frozen=True)
class Night:
    commit: str
    committed_at: int


@dataclass(frozen=True)
class PairedRun:
    """A night's or a backfill's comparison of a commit with an earlier one."""

    run_id: str
    base: str
    head: str
    conditions: str = ""
    """For a backfill, the same digest as ``Backfilled.conditions``. Empty for a night."""


@dataclass(frozen=True)
class Backfilled:
    """A commit that a backfill measured."""

    commit: str
    run_id: str
    conditions: str
    """A digest of the benchmarks, filters and machine. If it changes, the commit is run again."""
    unmeasured: tuple[str, ...] = ()
    """The ids of the cases that failed or were skipped."""


@dataclass
class Remainder:
    """How much of an open regression is still there. Sizes are logarithms of ratios."""

    left: float
    gains: dict[str, float] = field(default_factory=dict)
    """The case's later improvements, by the commit of the night that first saw each."""


@dataclass
class NightlyState:
    """What one suite and branch remember between nights. An alias is a field's stored name."""

    suite_branch: Annotated[SuiteBranch, Field(alias="line")]
    suite_path: str = ""
    """The SUITE of bisect commands."""
    nights: list[Night] = field(default_factory=list)
    """In the order measured. Nights in a row on the same commit count as one."""
    pending_commits: Annotated[list[str], Field(alias="owed")] = field(default_factory=list)
    """The next paired run's base, followed by the commits of the nights since."""
    paired_runs: Annotated[list[PairedRun], Field(alias="pairings")] = field(default_factory=list)
    regressions: list[Regression] = field(default_factory=list)
    remainders: Annotated[dict[str, Remainder], Field(alias="debts")] = field(default_factory=dict)
    """One for each open regression, by its id."""
    unannounced: list[str] = field(default_factory=list)
    """The ids of the regressions that nobody has been told of yet."""
    backfilled: list[Backfilled] = field(default_factory=list)
    steps: list[ConfirmedStep] = field(default_factory=list)
    """What a backfill found, and nights' changes in ungated counts. Nobody has to close these."""

    def joined(self, earlier: "NightlyState") -> "NightlyState":
        """Return this state merged with ``earlier``, the same branch's under its former name."""
        lists: dict[str, Any] = {
            name: list(dict.fromkeys([*getattr(earlier, name), *own]))
            for name, own in vars(self).items()
            if isinstance(own, list)
        }
        lists["pending_commits"] = self.pending_commits or earlier.pending_commits
        path = self.suite_path or earlier.suite_path
        remainders = earlier.remainders | self.remainders
        return NightlyState(self.suite_branch, path, remainders=remainders, **lists)

    def night_index(self, commit: str, committed_at: int = 0) -> int:
        """Return the index in ``nights`` of the first night that measured ``commit``.

        If none did, as with a merge base after a force push, return that of the last night whose
        commit is older than ``committed_at``, or -1.
        """
        nights = list(enumerate(self.nights))
        same = [index for index, night in nights if night.commit == commit]
        earlier = [index for index, night in nights if night.committed_at < committed_at]
        return same[0] if same else max(earlier, default=-1)


def read_state(store: Store, suite_branch: SuiteBranch) -> NightlyState | None:
    check_stamp(store)
    try:
        return _decode(store, state_key(suite_branch), store.read(state_key(suite_branch)))
    except MissingFileError:
        return None


def read_states(store: Store, unread: set[str]) -> dict[SuiteBranch, NightlyState]:
    """Return all of a store's states. For each damaged one, add a message to ``unread``."""
    states = {}
    for name in store.sizes("nightly"):
        # Read only the names that we write, or someone's backup could replace the real state.
        if re.fullmatch(r"[0-9a-f]{16}\.json", name):
            try:
                state = _decode(store, key := f"nightly/{name}", store.read(key))
                states[state.suite_branch] = state
            except DamagedFileError as error:
                unread.add(str(error))
    return states


def update_state(store: Store, suite_branch: SuiteBranch, change: Callable[[NightlyState], T]) -> T:
    """Let ``change`` alter the stored state in place, and return what it returns.

    If another night writes the state first, ``change`` is called again on the newer one.
    """
    key, outcomes = state_key(suite_branch), []

    def changed(data: bytes | None) -> bytes:
        state = NightlyState(suite_branch) if data is None else _decode(store, key, data)
        outcomes.append(change(state))
        return encode_document(TypeAdapter(NightlyState).dump_python(state, by_alias=True))

    check_stamp(store)
    store.update(key, changed)
    return outcomes[-1]


def bisect_command(
    suite_path: str, case_id: str, metric: str, base: str, head: str, *flags: str
) -> str:
    options = ["--id", case_id, "--metric", metric, "--base", base[:12], "--head", head[:12]]
    return shlex.join(["benchgate", "bisect", suite_path, *options, *flags])


def state_key(suite_branch: SuiteBranch) -> str:
    return f"nightly/{digest(*astuple(suite_branch))}.json"


def _decode(store: Store, key: str, data: bytes) -> NightlyState:
    advice = "restore it, or remove it to forget what was announced"
    return decode_document(data, NightlyState, f"{store.url}/{key}", advice)
