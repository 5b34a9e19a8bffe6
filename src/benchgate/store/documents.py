"""The store's JSON files, each of which says what version of the format it is in."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any, TypeVar

from pydantic import TypeAdapter

from benchgate.errors import InputError
from benchgate.store import DamagedFileError

T = TypeVar("T")

FORMAT_VERSION = 1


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
