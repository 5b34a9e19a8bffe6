"""What the nightly runs of one line remember, as a JSON file in the store."""

import hashlib
import json
import re
import shlex
from collections.abc import Callable
from dataclasses import astuple, dataclass, field
from typing import TypeVar

from benchgate.history.records import Line, Regression
from benchgate.store import DamagedFileError, MissingFileError
from benchgate.store.documents import decode_document, encode_document
from benchgate.store.location import Store
from benchgate.store.stamp import check_stamp

T = TypeVar("T")


@dataclass(frozen=True)
class Night:
    commit: str
    committed_at: int


@dataclass(frozen=True)
class Pairing:
    run_id: str
    base: str
    head: str


@dataclass
class Debt:
    """How much of an open regression is not mended. Sizes are logarithms of ratios."""

    left: float
    gains: dict[str, float] = field(default_factory=dict)
    """The case's improvements since, by the night that first saw each."""


@dataclass
class Ledger:
    line: Line
    suite_path: str = "SUITE"
    """Only a nightly run says where its suite's file is."""
    nights: list[Night] = field(default_factory=list)
    """In the order measured; nights in a row with one commit are one."""
    owed: list[str] = field(default_factory=list)
    """The latest nights' commits, from the one that the next paired run takes as its base."""
    pairings: list[Pairing] = field(default_factory=list)
    regressions: list[Regression] = field(default_factory=list)
    debts: dict[str, Debt] = field(default_factory=dict)
    """By the regression's id."""
    unannounced: list[str] = field(default_factory=list)

    def place(self, commit: str, committed_at: int = 0) -> int:
        """The first night of a commit. A merge base after a force push is placed by its date."""
        nights = list(enumerate(self.nights))
        same = [place for place, night in nights if night.commit == commit]
        earlier = [place for place, night in nights if night.committed_at < committed_at]
        return same[0] if same else max(earlier, default=-1)


def read_ledger(store: Store, line: Line) -> Ledger | None:
    check_stamp(store)
    try:
        return _decode(store, _key(line), store.read(_key(line)))
    except MissingFileError:
        return None


def read_ledgers(store: Store, unread: set[str]) -> dict[Line, Ledger]:
    """What is wrong with a damaged one is added to ``unread``."""
    ledgers = {}
    for name in store.sizes("nightly"):
        # Not a copy that someone keeps beside it, which would stand in for it at random.
        if re.fullmatch(r"[0-9a-f]{16}\.json", name):
            try:
                ledger = _decode(store, key := f"nightly/{name}", store.read(key))
                ledgers[ledger.line] = ledger
            except DamagedFileError as error:
                unread.add(str(error))
    return ledgers


def update_ledger(store: Store, line: Line, change: Callable[[Ledger], T]) -> T:
    """Let ``change`` alter the line's ledger, again if another night got there first."""
    outcomes = []

    def changed(data: bytes | None) -> bytes:
        ledger = Ledger(line) if data is None else _decode(store, _key(line), data)
        outcomes.append(change(ledger))
        return encode_document(vars(ledger))

    check_stamp(store)
    store.update(_key(line), changed)
    return outcomes[-1]


def bisect_command(suite_path: str, case_id: str, metric: str, base: str, head: str) -> str:
    options = ["--id", case_id, "--metric", metric, "--base", base[:12], "--head", head[:12]]
    return shlex.join(["benchgate", "bisect", suite_path, *options])


def _key(line: Line) -> str:
    return f"nightly/{hashlib.sha256(json.dumps(astuple(line)).encode()).hexdigest()[:16]}.json"


def _decode(store: Store, key: str, data: bytes) -> Ledger:
    advice = "restore it, or remove it to forget what was announced"
    return decode_document(data, Ledger, f"{store.url}/{key}", advice)
