"""Expected counts, the result of checking one, and the CSV rows in which counts are written."""

import csv
import io
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

Finding = Literal[
    "PASS", "REGRESSION", "WIN", "MISSING RESULT", "MISSING REGRESSION TEST", "SKIPPED"
]

_SPECIAL = ("=", "+", "-", "@", "#")
"""What starts a formula in a spreadsheet, or a comment in a file of expectations."""


@dataclass(frozen=True)
class Expectation:
    name: str
    metric: str
    value: int
    margin: Decimal
    """A fraction of the value, exactly as typed: a float would move the band's edges."""


@dataclass(frozen=True)
class Check:
    name: str
    metric: str
    finding: Finding
    actual: int | None = None
    expected: int | None = None
    margin: float | None = None
    """A fraction of the expected value."""

    @property
    def failed(self) -> bool:
        return self.finding in ("REGRESSION", "WIN", "MISSING RESULT")

    @property
    def change(self) -> float | None:
        """From the expected value to the actual one, as a fraction."""
        if self.actual is None or not self.expected:
            return None
        return (self.actual - self.expected) / self.expected


def csv_row(fields: Iterable[object]) -> str:
    """Return one line of CSV, in which no field can be taken for a formula or a comment."""
    text = io.StringIO()
    csv.writer(text).writerow(map(_guarded, fields))
    return text.getvalue().removesuffix("\r\n") + "\n"


def unguarded(field: str) -> str:
    """Return a field without the apostrophe that ``csv_row`` may have put in front of it."""
    return field[1:] if field.startswith("'") and field[1:].startswith(_SPECIAL) else field


def _guarded(field: object) -> object:
    """Put an apostrophe in front of a special character, so that the field is read as text."""
    if isinstance(field, str) and field.lstrip().startswith(_SPECIAL):
        return f"'{field.lstrip()}"
    return field
