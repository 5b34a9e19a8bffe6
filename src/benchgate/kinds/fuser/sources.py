"""Finding graphs: in an ``ir_list`` module, in ``.ir`` files, or in a ``GRAPH_EXPORT`` log."""

import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchgate.harness.imports import run_file
from benchgate.kinds.fuser.ir import MAX_CHARACTERS

MAX_GRAPHS = 10_000

_OPEN, _CLOSE = "<GRAPH_EXPORT>", "</GRAPH_EXPORT>"
_MAX_PREFIX = 1000


def read_graphs(path: Path) -> dict[str, str]:
    """Give each graph's text by its name. A damaged graph is kept, to fail by itself."""
    graphs: dict[str, str] = {}
    for name, text in _named_graphs(path):
        if graphs.setdefault(name, text) != text:
            raise ValueError(f'{path.name} has two different graphs called "{name}"; rename one')
        if len(graphs) > MAX_GRAPHS:
            raise ValueError(f"{path.name} has more than {MAX_GRAPHS:,} graphs; split it")
    if not graphs:
        raise ValueError(
            f"{path.name} has no graph; give a .py file with an ir_list, a .ir file, a folder of "
            f".ir files, or a UTF-8 log with graphs between {_OPEN} and {_CLOSE}"
        )
    return graphs


def exported_graphs(lines: Iterable[str]) -> Iterator[str]:
    """Give what lies between a log's markers, without the logger's prefix."""
    body: list[str] | None = None
    prefix = re.compile("")
    for line in lines:
        before, opens, after = line.partition(_OPEN)
        if opens:
            if body is not None:
                yield "".join(body)
            body, prefix, line = [], _prefix_like(before), after
        elif body is None:
            continue
        elif found := prefix.match(line):
            line = line[found.end() :]
        text, closes, _ = line.partition(_CLOSE)
        body.append(text)
        if closes:
            yield "".join(body)
            body = None
    if body is not None:
        yield "".join(body)


def _prefix_like(text: str) -> re.Pattern[str]:
    """Digits may differ from line to line: CI services put the time before each."""
    return re.compile("[0-9]++".join(map(re.escape, re.split("[0-9]+", text[:_MAX_PREFIX]))))


def _named_graphs(path: Path) -> Iterator[tuple[str, str]]:
    if path.is_dir():
        for file in sorted(path.iterdir()):
            if file.suffix.lower() == ".ir":
                yield from _named_graphs(file)
    elif path.suffix.lower() == ".py":
        yield from _listed_graphs(path)
    else:
        # A log holds whatever else the program printed, which need not be text.
        with path.open(encoding="utf-8-sig", errors="replace") as stream:
            if path.suffix.lower() == ".ir":
                yield path.stem, stream.read(MAX_CHARACTERS + 1)
            else:
                names = (f"{path.stem}-{index}" for index in itertools.count())
                yield from zip(names, exported_graphs(stream), strict=False)


def _listed_graphs(path: Path) -> Iterator[tuple[str, str]]:
    listed = getattr(run_file(path), "ir_list", None)
    if not isinstance(listed, list | tuple):
        raise ValueError(f"{path.name} must define ir_list, a list of (name, IR text) pairs")
    for index, item in enumerate(listed):
        match item:
            case [str(name), str(text)] if name.strip():
                yield name, text
            case _:
                raise ValueError(
                    f"{path.name}: ir_list[{index}] must be a pair of strings, (name, IR text)"
                )
