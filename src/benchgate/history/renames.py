"""The cases and branches that go on under a new name, as a JSON file in the store."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from benchgate.store import DamagedFileError, MissingFileError
from benchgate.store.documents import decode_document, encode_document
from benchgate.store.location import Store

_KEY = "renames.json"


@dataclass(frozen=True)
class Renames:
    """Each field maps an old name to the current one."""

    cases: dict[str, str] = field(default_factory=dict)
    """Cases are named by their ids."""
    branches: dict[str, str] = field(default_factory=dict)


def ids_of(renamed: Mapping[str, str]) -> Callable[[str], list[str]]:
    """Return a function that gives a case's id, followed by those that it had before."""
    old_ids = defaultdict(list)
    for old, new in renamed.items():
        old_ids[new].append(old)
    return lambda case_id: [case_id, *old_ids.get(case_id, ())]


def read_renames(store: Store, unread: set[str]) -> Renames:
    """Return the store's renames. If their file is damaged, add a message to ``unread``."""
    try:
        return _decode(store, store.read(_KEY))
    except MissingFileError:
        return Renames()
    except DamagedFileError as error:
        unread.add(str(error))
        return Renames()


def add_renames(store: Store, what: Literal["cases", "branches"], new: Mapping[str, str]) -> None:
    def changed(data: bytes | None) -> bytes:
        renames = vars(Renames() if data is None else _decode(store, data))
        # Point earlier names at the newest, so that a rename that is undone leaves no loop.
        names = {old: new.get(name, name) for old, name in renames[what].items()} | dict(new)
        current = set(new.values())
        return encode_document(
            renames | {what: {k: v for k, v in names.items() if k not in current}}
        )

    store.update(_KEY, changed)


def _decode(store: Store, data: bytes) -> Renames:
    return decode_document(data, Renames, f"{store.url}/{_KEY}")
