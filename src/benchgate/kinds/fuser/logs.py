"""The graphs in a log that was written with ``GRAPH_EXPORT``."""

import io
import re
from collections.abc import Iterable, Iterator

from benchgate.errors import InputError

OPEN, CLOSE = "<GRAPH_EXPORT>", "</GRAPH_EXPORT>"

_MAX_PREFIX = 1000


def exported_graphs(lines: Iterable[str]) -> Iterator[str]:
    """Yield what lies between a log's markers, without the logger's prefix."""
    body: io.StringIO | None = None
    prefix, cut_short = re.compile(""), False
    for number, line in enumerate(lines, 1):
        before, opens, after = line.partition(OPEN)
        if opens:
            if body is not None:
                cut_short = True
                yield body.getvalue()
            body, prefix, line = io.StringIO(), _prefix_like(before), after
        elif body is None:
            if cut_short and CLOSE in line:
                # The last graph may be the head of one and the tail of another, and still parse.
                raise InputError(
                    f"line {number:,} of the log closes a graph that another had interrupted, so "
                    "two processes wrote at once; give each its own log"
                )
            continue
        elif found := prefix.match(line):
            line = line[found.end() :]
        text, closes, _ = line.partition(CLOSE)
        body.write(text)
        if closes:
            yield body.getvalue()
            body = None
    if body is not None:
        yield body.getvalue()


def _prefix_like(text: str) -> re.Pattern[str]:
    """Return a pattern for this prefix with any digits, as CI puts the time before each line."""
    text = text[:_MAX_PREFIX]
    words = text.rstrip()
    pattern = "[0-9]++".join(map(re.escape, re.split("[0-9]+", words)))
    # Also match the prefix without its last space, which an editor strips from an empty line.
    return re.compile(f"{pattern}(?:{re.escape(text[len(words) :])}|$)")
