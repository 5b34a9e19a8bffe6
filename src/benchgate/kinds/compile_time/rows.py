"""The headerless CSV rows that scripts, exports and refreshed expectations all write."""

import csv
import io
from collections.abc import Iterable

_SPECIAL = ("=", "+", "-", "@", "#")
"""What starts a formula in a spreadsheet, or a comment in a file of expectations."""


def csv_row(fields: Iterable[object]) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(map(_guarded, fields))
    return text.getvalue().removesuffix("\r\n") + "\n"


def unguarded(field: str) -> str:
    return field[1:] if field.startswith("'") and field[1:].startswith(_SPECIAL) else field


def _guarded(field: object) -> object:
    """An apostrophe in front keeps it text."""
    if isinstance(field, str) and field.lstrip().startswith(_SPECIAL):
        return f"'{field.lstrip()}"
    return field
