"""``parse_stmts``: Python and C++ written side by side."""

import re

from benchgate.kinds.grouped.errors import DefinitionError
from benchgate.kinds.grouped.snippet import dedented

_WIDTH = 40


def parse_stmts(stmts: str) -> tuple[str, str]:
    """Split a table of two columns into its Python text and its C++ text."""
    lines = dedented(stmts).strip().split("\n")
    if len(lines) < 3 or not re.fullmatch(r"Python +\| C\+\+\s*", lines[0]):
        raise DefinitionError(
            'a table has the header "Python | C++", a dashed rule, and then its rows'
        )
    if not re.fullmatch(r"-+ \| -+\s*", lines[1]):
        raise DefinitionError(
            f'a table\'s second line must be dashes around " | ", not {lines[1]!r}'
        )
    rows = lines[2:]
    for number, row in enumerate(rows, 3):
        # By position, as either language may have a bar of its own.
        if row and row[_WIDTH : _WIDTH + 3] not in (" | ", " |"):
            advice = "; write spaces for its tabs" if "\t" in row else ""
            raise DefinitionError(
                f'line {number} of a table needs {_WIDTH} characters of Python and then " | "'
                f"{advice}: {row!r}"
            )
    python = "\n".join(row[:_WIDTH].rstrip() for row in rows)
    return python, "\n".join(row[_WIDTH + 3 :].rstrip() for row in rows)
