"""Lays a table out in a terminal's width, without cutting a number or breaking a word."""

import textwrap
from collections.abc import Iterator, Mapping

from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment, Segments
from rich.text import Text

from benchgate.reports.text import one_line

WORD_COLUMNS = ("verdict", "finding")
"""These are aligned left, and numbers right."""

_NAME_WIDTH = 20
_GAP = 2

Columns = dict[str, list[str]]


def grids(
    heading: str, names: list[str], columns: Columns, width: int, styles: Mapping[str, str]
) -> Iterator[list[Text]]:
    """Columns that do not fit go to a further grid; a long name gets a line of its own."""
    if not names:
        return
    columns = {title: list(map(one_line, cells)) for title, cells in columns.items()}
    widths = {title: max(map(cell_len, [title, *cells])) for title, cells in columns.items()}
    longest = max(map(cell_len, [heading, *names]))
    # One grid with its names on lines of their own reads better than a verdict in a second.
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
    """A word longer than the line is left whole, so that it can be copied and searched for."""
    return textwrap.wrap(
        text,
        max(width, 1),
        initial_indent=indent,
        subsequent_indent=indent + "  ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def _fitting(widths: dict[str, int], room: int) -> list[list[str]]:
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
    """Never wraps, which would spoil what gets copied and take most of a large report's time."""

    def segments() -> Iterator[Segment]:
        for line in lines:
            style = console.get_style(line.style) if line.style else None
            yield from Segment.apply_style(line.render(console), style)
            yield Segment.line()

    console.print(Segments(segments()), crop=False)
