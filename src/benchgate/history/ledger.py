"""What the nightly runs of one line remember, as a JSON file in the store."""

import hashlib
import json
import shlex
from dataclasses import astuple, dataclass, field

from pydantic import TypeAdapter

from benchgate.errors import InfrastructureError
from benchgate.history.records import Line, Regression
from benchgate.store.location import Store
from benchgate.store.schema import FORMAT_VERSION, check_version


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
    suite_path: str
    nights: list[Night] = field(default_factory=list)
    """In the order measured; nights in a row with one commit are one."""
    owed: list[str] = field(default_factory=list)
    """The latest nights' commits, from the one that the next paired run takes as its base."""
    pairings: list[Pairing] = field(default_factory=list)
    regressions: list[Regression] = field(default_factory=list)
    debts: dict[str, Debt] = field(default_factory=dict)
    """By the regression's id."""
    unannounced: list[str] = field(default_factory=list)
    format_version: int = FORMAT_VERSION

    def place(self, commit: str, committed_at: int = 0) -> int:
        """The first night of a commit. A merge base after a force push is placed by its date."""
        nights = list(enumerate(self.nights))
        same = [place for place, night in nights if night.commit == commit]
        earlier = [place for place, night in nights if night.committed_at < committed_at]
        return same[0] if same else max(earlier, default=-1)


_CODEC = TypeAdapter(Ledger)


def read_ledgers(store: Store) -> dict[Line, Ledger]:
    ledgers = [_read(store, name) for name in store.versions("nightly") if name.endswith(".json")]
    return {ledger.line: ledger for ledger in ledgers}


def write_ledger(store: Store, ledger: Ledger) -> None:
    name = hashlib.sha256(json.dumps(astuple(ledger.line)).encode()).hexdigest()[:16]
    document = json.dumps(_CODEC.dump_python(ledger), indent=1, default=str)
    store.write(f"nightly/{name}.json", document.encode())


def bisect_command(suite_path: str, case_id: str, metric: str, base: str, head: str) -> str:
    options = ["--id", case_id, "--metric", metric, "--base", base[:12], "--head", head[:12]]
    return shlex.join(["benchgate", "bisect", suite_path, *options])


def _read(store: Store, name: str) -> Ledger:
    where = f"{store.url}/nightly/{name}"
    try:
        document = json.loads(store.read(f"nightly/{name}"))
        check_version(document["format_version"], where)
        return _CODEC.validate_python(document)
    except (ValueError, KeyError, TypeError) as error:
        raise InfrastructureError(
            f"{where} is damaged; restore it, or remove it to forget what was announced"
        ) from error
