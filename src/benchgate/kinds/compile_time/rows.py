"""The headerless CSV rows that scripts, exports and refreshed expectations all write."""

import csv
import io
from collections.abc import Iterable

_FORMULA = ("=", "+", "-", "@")


def csv_row(fields: Iterable[object]) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(map(_guarded, fields))
    return text.getvalue().removesuffix("\r\n") + "\n"


def unguarded(field: str) -> str:
    return field[1:] if field.startswith("'") and field[1:].startswith(_FORMULA) else field


def _guarded(field: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    if isinstance(field, str) and field.lstrip().startswith(_FORMULA):
        return f"'{field.lstrip()}"
    return field
