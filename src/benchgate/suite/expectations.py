"""Reading the two headerless CSV files: expected values, and the results to hold against them."""

import csv
import io
import re
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

from benchgate.errors import InputError
from benchgate.kinds.compile_time.rows import unguarded
from benchgate.records.expectation import Expectation

MAX_BYTES = 8 * 1024 * 1024

# An exponent is refused: a spreadsheet that writes one has usually dropped digits.
_COUNT = re.compile(r"([0-9]{1,20})(?:\.0*)?")
_MARGIN = re.compile(r"((?:[0-9]{1,20}(?:\.[0-9]{0,20})?|\.[0-9]{1,20})(?:[eE]-[0-9]{1,2})?) ?(%?)")
_NO_COUNTERS = 2**64 - 1


def read_expectations(path: Path) -> list[Expectation]:
    return [
        Expectation(name, metric, _count(value, where), _margin(margin, where))
        for where, (name, metric, value, margin) in _rows(path, "name,metric,value,margin")
    ]


def read_counts(path: Path) -> dict[tuple[str, str], int]:
    return {
        (name, metric): _count(value, where)
        for where, (name, metric, value) in _rows(path, "name,metric,value")
    }


def _rows(path: Path, columns: str) -> Iterator[tuple[str, list[str]]]:
    reader = csv.reader(io.StringIO(_text(path), newline=""), skipinitialspace=True)
    lines: dict[tuple[str, str], int] = {}
    try:
        for row in reader:
            fields = [unguarded(field.strip()) for field in row]
            while fields and not fields[-1]:
                fields.pop()
            if not fields:
                continue
            where = f"{path}:{reader.line_num}"
            if len(fields) != len(columns.split(",")) or not all(fields):
                raise InputError(
                    f'{where}: a row is "{columns}", with commas between the fields and no '
                    f'title, header or comment; found "{",".join(row)[:120]}"'
                )
            first = lines.setdefault((fields[0], fields[1]), reader.line_num)
            if first != reader.line_num:
                raise InputError(
                    f"{where}: {fields[0]},{fields[1]} is also on line {first}; keep one of them"
                )
            yield where, fields
    except csv.Error as error:
        raise InputError(f"{path}:{reader.line_num}: {error}; check the quotes") from None


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise InputError(f"{path}: the file may hold at most 8 MiB; split it")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text; save it as CSV in UTF-8") from None


def _count(text: str, where: str) -> int:
    match = _COUNT.fullmatch(text)
    if match is None:
        advice = "write all its digits, with no separator, point or exponent"
        if not any(letter.isdigit() for letter in text):
            advice = "if this line is a header, remove it"
        raise InputError(f'{where}: the value "{text[:40]}" is not a whole number; {advice}')
    if int(match[1]) == _NO_COUNTERS:
        raise InputError(
            f"{where}: {text} is no count, but what PyTorch records without hardware counters; "
            "measure again with benchgate, which uses callgrind there"
        )
    return int(match[1])


def _margin(text: str, where: str) -> Decimal:
    match = _MARGIN.fullmatch(text)
    if match is None:
        raise InputError(f'{where}: the margin "{text[:40]}" is not a fraction such as 0.015')
    margin = Decimal(match[1])
    if margin >= 100 and match[2]:
        raise InputError(f"{where}: the margin must be below 100%, not {text}")
    if match[2]:
        return margin / 100
    if margin >= 1:
        raise InputError(
            f"{where}: the margin is a fraction, so {text} means {margin:.0%}; "
            f'write {margin / 100:f} or "{text}%"'
        )
    return margin
