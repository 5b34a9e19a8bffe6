"""The store's JSON files, each of which says what version of the format it is in.

One of them, the stamp, holds the version of the store as a whole. A later format may keep its runs
elsewhere, and without the stamp such a store would look empty.
"""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any, TypeVar

from pydantic import TypeAdapter

from benchgate.errors import InfrastructureError, InputError
from benchgate.store import DamagedFileError, MissingFileError
from benchgate.store.location import Store

T = TypeVar("T")

FORMAT_VERSION = 1
_STAMP = "benchgate-store.json"


def check_version(version: int, where: str) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{where} has format version {version}, and this benchgate reads up to "
            f"{FORMAT_VERSION}; upgrade benchgate"
        )


def encode_document(fields: Mapping[str, Any]) -> bytes:
    """Return the fields as JSON, with the format version. Values may be dataclasses and times."""
    document = {"format_version": FORMAT_VERSION, **fields}
    return json.dumps(document, default=_plain).encode()


def decode_document(
    data: bytes, kind: type[T], where: str, advice: str = "restore or remove it"
) -> T:
    """Parse and validate a file as ``kind``. An error names ``where``, and gives ``advice``."""
    try:
        fields = {**json.loads(data)}
        check_version(fields.pop("format_version", 1), where)
        return TypeAdapter(kind).validate_python(fields)
    except (ValueError, TypeError, RecursionError) as error:
        raise DamagedFileError(f"{where} is damaged; {advice}") from error


def _plain(value: Any) -> Any:
    return value.isoformat() if isinstance(value, datetime) else vars(value)


def check_stamp(store: Store) -> bool:
    """Refuse a store of a newer format, and return whether it has a stamp.

    One with no stamp is accepted: it is new, or a copy of some of a store's files.
    """
    try:
        decode_document(store.read(_STAMP), dict, f"{store.url}/{_STAMP}")
    except MissingFileError:
        return False
    return True


def stamp(store: Store) -> None:
    """Refuse a store of a newer format, and write the stamp if there is none.

    It is never rewritten: it may be another user's, and some servers limit the writes to one key.
    """
    if check_stamp(store):
        return
    try:
        store.write(_STAMP, encode_document({}))
    except InfrastructureError:
        if not check_stamp(store):  # Another run may have just written it.
            raise


def try_store(store: Store, run_id: str) -> None:
    """Raise now, before anything is measured, if the store could not take this run."""
    stamp(store)
    store.check_writable(f"runs/{run_id}/.writable")
