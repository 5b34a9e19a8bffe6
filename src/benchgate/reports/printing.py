"""Printing lines that are already laid out."""

from collections.abc import Iterator

from rich.console import Console
from rich.segment import Segment, Segments
from rich.text import Text


def print_lines(console: Console, *lines: Text) -> None:
    """Never wraps, which would spoil what gets copied and take most of a large report's time."""

    def segments() -> Iterator[Segment]:
        for line in lines:
            style = console.get_style(line.style) if line.style else None
            yield from Segment.apply_style(line.render(console), style)
            yield Segment.line()

    console.print(Segments(segments()), crop=False)
