"""Lays a table out in a terminal's width, without cutting a number or breaking a word."""

import textwrap
from collections.abc import Iterator, Mapping

from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment, Segments
from rich.text import Text

from benchgate.reports.tables import Table
from benchgate.reports.text import one_line

WORD_COLUMNS = ("verdict", "finding")
"""The columns that are aligned left. The others hold numbers, and are aligned right."""

_NAME_WIDTH = 20
_GAP = 2


def grids(table: Table, width: int, styles: Mapping[str, str]) -> Iterator[list[Text]]:
    """Yield a table's lines, in several grids if the columns do not fit in one.

    A name that is too long for its column gets a line of its own.
    """
    heading, names = table.heading, table.names
    if not names:
        return
    columns = {title: list(map(one_line, cells)) for title, cells in table.columns.items()}
    widths = {title: max(map(cell_len, [title, *cells])) for title, cells in columns.items()}
    longest = max(map(cell_len, [heading, *names]))
    # Try one grid first, even if that puts names on their own lines: it keeps the verdicts in it.
    groups = _fitting(widths, width - cell_len(heading))
    if len(groups) > 1:
        groups = _fitting(widths, width - min(_NAME_WIDTH, longest))
    for number, titles in enumerate(groups):
        rows = [(heading, titles)]
        for row, name in enumerate(names):
            cells = [columns[title][row] for title in titles]
            if any(cells) or (number == 0 and not any(found[row] for found in columns.values())):
                rows.append((name, cells))
        room = width - sum(widths[title] + _GAP for title in titles)
        indent = max((cell_len(name) for name, _ in rows if cell_len(name) <= room), default=0)
        lines: list[Text] = []
        for name, cells in rows:
            if cell_len(name) > indent:
                lines += map(Text, wrapped(name, width))
                name = ""
            line = Text(name + " " * (indent - cell_len(name)))
            for title, cell in zip(titles, cells, strict=True):
                padding = " " * (widths[title] - cell_len(cell))
                padded = cell + padding if title in WORD_COLUMNS else padding + cell
                line.append(" " * _GAP + padded, styles.get(cell, ""))
            line.rstrip()
            lines.append(line)
        lines[0].stylize("bold")
        yield lines


def wrapped(text: str, width: int, indent: str = "") -> list[str]:
    """Wrap text into lines. A long word is left whole, so that it can be copied."""
    return textwrap.wrap(
        text,
        max(width, 1),
        initial_indent=indent,
        subsequent_indent=indent + "  ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def _fitting(widths: dict[str, int], room: int) -> list[list[str]]:
    """Split the columns' titles into groups that each fit in ``room``."""
    groups: list[list[str]] = [[]]
    used = 0
    for title, width in widths.items():
        if groups[-1] and used + width + _GAP > room:
            groups.append([])
            used = 0
        groups[-1].append(title)
        used += width + _GAP
    return groups


def print_lines(console: Console, *lines: Text) -> None:
    """Print lines without wrapping or cropping them, so that they can be copied."""

    def segments() -> Iterator[Segment]:
        for line in lines:
            style = console.get_style(line.style) if line.style else None
            yield from Segment.apply_style(line.render(console), style)
            yield Segment.line()

    console.print(Segments(segments()), crop=False)
