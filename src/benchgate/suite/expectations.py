"""The two CSV files of a check: expected values, and the counts to hold against them."""

import re
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

from benchgate.errors import InputError
from benchgate.records.expectation import Expectation, unguarded
from benchgate.suite.table import Columns, Row, Table

_COUNTS: Columns = {
    "name": ("benchmark", "benchmark name", "case"),
    "metric": ("metric name",),
    "value": ("count", "result", "actual", "expected", "expected value"),
}
_EXPECTATIONS: Columns = {**_COUNTS, "margin": ("noise margin", "tolerance")}

_PLAIN = re.compile(r"\+?([0-9]{1,20})(?:[.,]0*)?")
_GROUPED = re.compile(
    r"\+?(?P<whole>[1-9][0-9]{0,2}(?=(?P<mark>[,. _'\u2019\xa0\u2009\u202f]))"
    r"(?:(?P=mark)[0-9]{2,3}){0,8}(?P=mark)[0-9]{3})(?:(?!(?P=mark))[.,]0*)?"
)
_TWO_WAYS = re.compile(r"\+?[1-9][0-9]{0,2}([.,])[0-9]{3}")
"""A number such as ``1.000``, which is one in some countries and a thousand in others."""
_SCIENTIFIC = re.compile(r"\+?([1-9])(?:[.,]([0-9]{1,40}))?[eE]\+?([0-9]{1,3})")
_MARGIN = re.compile(
    r"[+±]?((?:(?:0|[1-9][0-9]{0,19})(?:[.,][0-9]{0,40})?|[.,][0-9]{1,40})(?:[eE][-+]?[0-9]{1,2})?)"
    r"\s?(%?)"
)
_NO_COUNTERS = 2**64 - 1


class ExpectationsFile:
    def __init__(self, path: Path) -> None:
        self._table = Table(path, _EXPECTATIONS)
        self._rows = _by_key(self._table)
        thousands = _thousands_mark(self._table, list(self._rows.values()))
        self.expectations = [
            Expectation(*key, _count(row, thousands), _margin(row))
            for key, row in self._rows.items()
        ]

    def text_with(self, refreshed: Sequence[Expectation]) -> str:
        """Return the file's text with new values, given in the order of its rows."""
        changes = [
            (row, _written_like(row.fields["value"], new.value))
            for row, old, new in zip(self._rows.values(), self.expectations, refreshed, strict=True)
            if new.value != old.value
        ]
        return self._table.text_with(changes)


def read_gate(path: Path) -> ExpectationsFile:
    """Read expectations that counts will be held against, refusing a file that has none."""
    if not (file := ExpectationsFile(path)).expectations:
        raise InputError(
            f'{path}: has no rows, so any count would pass; add rows of "name,metric,value,margin"'
        )
    return file


def read_counts(path: Path) -> dict[tuple[str, str], int]:
    rows = _by_key(table := Table(path, _COUNTS))
    thousands = _thousands_mark(table, list(rows.values()))
    return {key: _count(row, thousands) for key, row in rows.items()}


def _by_key(table: Table) -> dict[tuple[str, str], Row]:
    rows: dict[tuple[str, str], Row] = {}
    for row in table.rows():
        key = unguarded(row.fields["name"]), unguarded(row.fields["metric"])
        if (first := rows.setdefault(key, row)) is not row:
            raise InputError(f"{row.where}: {','.join(key)} is also at {first.where}; keep one")
    return rows


def _thousands_mark(table: Table, rows: Sequence[Row]) -> str | None:
    """Return "." or ",", whichever the file shows to be its thousands separator, or else None."""
    marks = set()
    for row in rows:
        value, margin = row.fields["value"], row.fields.get("margin", "")
        for mark, other in (".,", ",."):
            if value.count(mark) > 1 or other in margin:
                marks.add(mark)
    if not marks and table.separator == ",":
        return ","
    return marks.pop() if len(marks) == 1 else None


def _count(row: Row, thousands: str | None) -> int:
    text = row.fields["value"]
    try:
        count = _whole_number(text, thousands)
    except ValueError as error:
        raise InputError(f'{row.where}: the value "{text[:40]}" {error}') from None
    if count == _NO_COUNTERS:
        raise InputError(
            f"{row.where}: {text} is no count, but what PyTorch records without hardware counters; "
            "measure again with benchgate, which uses callgrind there"
        )
    return count


def _whole_number(text: str, thousands: str | None) -> int:
    if (match := _TWO_WAYS.fullmatch(text)) and match[1] != thousands:
        raise ValueError("could be thousands or a fraction; write only a whole number's digits")
    if match := _GROUPED.fullmatch(text):
        return int(match["whole"].replace(match["mark"], ""))
    if match := _PLAIN.fullmatch(text):
        return int(match[1])
    if match := _SCIENTIFIC.fullmatch(text):
        places, exponent = match[2] or "", int(match[3])
        if len(places) < exponent:
            raise ValueError(
                "has lost digits, as a spreadsheet shortens long numbers; write all its digits"
            )
        if not places[exponent:].strip("0"):
            return int(match[1] + places[:exponent])
    if any(letter.isdigit() for letter in text):
        raise ValueError("is not a whole number of up to 20 digits; write only its digits")
    raise ValueError('is not a number; write the count, or in a header call this column "value"')


def _written_like(old: str, value: int) -> str:
    """Return a value with its digits grouped as in ``old``."""
    match = _GROUPED.fullmatch(old)
    # Write no lone point or comma, which could be read two ways, unless the old value had one.
    if match is None or (match["mark"] in ".," and value < 10**6 and not _TWO_WAYS.fullmatch(old)):
        return str(value)
    return f"{value:,}".replace(",", match["mark"])


def _margin(row: Row) -> Decimal:
    text = row.fields["margin"]
    match = _MARGIN.fullmatch(text)
    if match is None:
        raise InputError(
            f'{row.where}: the margin "{text[:40]}" is not a fraction such as 0.015, or 1.5%'
        )
    margin = Decimal(match[1].replace(",", "."))
    if margin >= 100 and match[2]:
        raise InputError(f"{row.where}: the margin must be below 100%, not {text}")
    if match[2]:
        return margin / 100
    if margin >= 1:
        raise InputError(
            f"{row.where}: the margin is a fraction, so {text} means {margin:.0%}; "
            f'write {margin / 100:f} or "{text}%"'
        )
    return margin
