"""A CSV file of counts as people and spreadsheets save it: its rows, and where each lies."""

import csv
import io
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchgate.errors import InputError
from benchgate.records.limits import MAX_TABLE_BYTES, read_file

Columns = Mapping[str, Sequence[str]]
"""The columns in their default order, each with the other names that a header may give it."""

_SEPARATORS = ",;\t|"
_SEARCHED = 200
"""The number of records in which to look for the separator and the header."""
_BOM = "\ufeff"
_NUMERIC = re.compile(r"[-+±.,]?\d")
_METRIC_AND_NUMBER = re.compile(r"""[,;\t|][ "]*+[^\W\d][\w-]*+[ "]*+[,;\t|][ "]*+\d""")
_HOLDS_A_ROW = re.compile(
    rf"""{_METRIC_AND_NUMBER.pattern}
      | (?: [,;\t|][ "]*+ | \d\ ++ ) [+±]? (?: 0?\.\d++ | 0,\d++ | \d[\d.]*+\ ?% ) (?![.:/-])
      | [,;\t|][ "]*+ (?: \w*instruction_count | instructions ) [ "]*+ (?: [,;\t|] | $ )""",
    re.VERBOSE | re.MULTILINE,
)
"""Matches a metric and a number, a margin, or a count's metric, with any separator.

Such a line may be a damaged row, so it is never skipped as a title: that would drop a gate.
"""


@dataclass(frozen=True, slots=True)
class _Record:
    lines: range
    cells: list[str]


@dataclass(frozen=True, slots=True)
class _Header:
    places: dict[str, int]
    width: int


@dataclass(frozen=True, slots=True)
class Row:
    fields: dict[str, str]
    where: str
    """``file:line``."""
    record: _Record
    place: int
    """Which of the record's cells the value is."""


class Table:
    def __init__(self, path: Path, columns: Columns) -> None:
        self._path, self._columns = path, columns
        self._lines = io.StringIO(_read_text(path), newline="").readlines()
        self.separator = max(_SEPARATORS, key=self._fit)

    def rows(self) -> Iterator[Row]:
        """Yield the rows. Only comments, empty rows, headers and a title at the top are skipped."""
        first = itertools.islice(self._records(self.separator), _SEARCHED)
        header_line = next((each.lines.start for each in first if self._header(each)), -1)
        header, title, started = None, None, False
        for record in self._records(self.separator):
            self._check_quotes(record)
            if found := self._header(record):
                header, started = found, True
            elif started or not self._is_title(record, header_line):
                yield self._row(record, header)
                started = True
            else:
                title = title or record
        if title and not started:
            raise self._no_row(title)

    def text_with(self, changes: Sequence[tuple[Row, str]]) -> str:
        """Return the file's text as it was typed, but for these rows' values."""
        lines = list(self._lines)
        for row, new in changes:
            before = row.record.cells[: row.place]
            text = self._text(row.record)
            separators = len(before) + sum(cell.count(self.separator) for cell in before)
            rest = text.split(self.separator, separators)[-1]
            changed = text.removesuffix(rest) + rest.replace(row.fields["value"], new, 1)
            for number in row.record.lines:
                lines[number], changed = changed, ""
        return "".join(lines)

    def _records(self, separator: str) -> Iterator[_Record]:
        lines, end = self._lines, 0
        for start, line in enumerate(lines):
            if start < end or line.isspace() or _is_comment(line):
                continue
            # Drop a byte-order mark from any line, as files that were joined have one each.
            rest = (lines[number].removeprefix(_BOM) for number in range(start, len(lines)))
            reader = csv.reader(rest, delimiter=separator, skipinitialspace=True)
            try:
                cells = next(reader)
            except csv.Error as error:
                raise InputError(f"{self._path}:{start + 1}: {error}; check the quotes") from None
            end = start + reader.line_num
            if any(map(str.strip, cells)):
                yield _Record(range(start, end), cells)

    def _fit(self, separator: str) -> tuple[int, int]:
        """Score a separator: how many records it turns into rows, and how many it splits at all."""
        rows = split = 0
        try:
            for record in itertools.islice(self._records(separator), _SEARCHED):
                cells = [cell.strip() for cell in record.cells if cell.strip()]
                numeric = [bool(_NUMERIC.match(cell)) for cell in cells[1:3]]
                rows += numeric == [False, True] or bool(self._header(record))
                split += len(cells) > 1
        except InputError:
            pass  # If this is the file's separator, reading its rows will say so.
        return rows, split

    def _header(self, record: _Record) -> _Header | None:
        if any(cell.strip().isdigit() for cell in record.cells[1:]):
            return None  # A header holds no number.
        names = [re.sub(r"[\s_-]+", " ", cell).strip().lower() for cell in record.cells]
        found = {
            column: [place for place, name in enumerate(names) if name == column]
            or [place for place, name in enumerate(names) if name in others]
            for column, others in self._columns.items()
        }
        if not all(found.values()):
            return None
        for column, places in found.items():
            if len(places) > 1:
                raise self._error(record, f'two columns could be the {column}; call one "{column}"')
        width = max(place for place, name in enumerate(names) if name) + 1
        return _Header({column: places[0] for column, places in found.items()}, width)

    def _is_title(self, record: _Record, header_line: int) -> bool:
        is_short = sum(bool(cell.strip()) for cell in record.cells) < 3
        is_above = record.lines.start < header_line
        return (is_short or is_above) and not _HOLDS_A_ROW.search(self._text(record).rstrip())

    def _check_quotes(self, record: _Record) -> None:
        if len(record.lines) > 1 and any(map(_HOLDS_A_ROW.search, record.cells)):
            raise self._error(record, "a quote takes in the rows below; check the quotes")

    def _row(self, record: _Record, header: _Header | None) -> Row:
        cells = [cell.strip() for cell in record.cells]
        filled = [place for place, cell in enumerate(cells) if cell]
        name = header.places["name"] if header else filled[0]
        extra = _rest_of_call(cells, name) if self.separator == "," else 0
        if header:
            places = {column: at + extra * (at > name) for column, at in header.places.items()}
        else:
            places = dict(zip(self._columns, [name, *filled[extra + 1 :]], strict=False))
        if len(places) < len(self._columns):
            raise self._no_row(record)
        for column, place in places.items():
            if place >= len(cells):
                raise self._no_row(record)
            if not cells[place]:
                raise self._error(record, f"the {column} is empty; fill it in, or remove the row")
        # Allow a note after the last field, but no number: that is part of a field split in two.
        width = header.width + extra if header else max(places.values()) + 1
        if _NUMERIC.match("".join(cells[width:])):
            raise self._no_row(record)
        if _METRIC_AND_NUMBER.search(self.separator.join(cells[width:])):
            raise self._error(record, "a second row follows on this line; give each its own")
        fields = {column: cells[place] for column, place in places.items()}
        if fields["value"] not in self._text(record):  # As in "1"200, which could not be refreshed.
            raise self._error(record, "a quote ends inside the value; check the quotes")
        fields["name"] = ", ".join(cells[name : name + extra + 1])
        return Row(fields, self._where(record), record, places["value"])

    def _no_row(self, record: _Record) -> InputError:
        return self._error(
            record,
            f'a row is "{",".join(self._columns)}", not "{self._text(record).strip()[:120]}"; '
            "fill in each field, separate those of all rows by commas, semicolons or tabs, "
            'quote a field that holds one, and start any other line with "#"',
        )

    def _text(self, record: _Record) -> str:
        return "".join(self._lines[record.lines.start : record.lines.stop])

    def _where(self, record: _Record) -> str:
        return f"{self._path}:{record.lines.start + 1}"

    def _error(self, record: _Record, message: str) -> InputError:
        return InputError(f"{self._where(record)}: {message}")


def _read_text(path: Path) -> str:
    try:
        return read_file(path, str(path), MAX_TABLE_BYTES).decode()
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text; save it as CSV in UTF-8") from None


def _is_comment(line: str) -> bool:
    """Say whether a line starts with "#", and is no row such as ``#123,add,count,500,0.1``."""
    text = line.lstrip(f" \t{_BOM}")
    return text.startswith("#") and not (text[1:2].isdigit() and _METRIC_AND_NUMBER.search(text))


def _rest_of_call(cells: Sequence[str], start: int) -> int:
    """Return how many more cells a name takes, if ``add(m=1, n=2)`` was typed without quotes."""
    depth = 0
    for extra, cell in enumerate(cells[start:]):
        if (depth := depth + cell.count("(") - cell.count(")")) <= 0:
            return extra if cell.endswith(")") else 0
    return 0
