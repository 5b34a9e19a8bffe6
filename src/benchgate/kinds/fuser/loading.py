"""Finding graphs: in an ``ir_list`` module, in ``.ir`` files, or in a ``GRAPH_EXPORT`` log."""

import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchgate.errors import InputError
from benchgate.harness.benchmark_file import run_file
from benchgate.records.limits import MAX_GRAPH_CHARACTERS, MAX_GRAPH_FILE_BYTES, MAX_GRAPHS, MIB

OPEN, CLOSE = "<GRAPH_EXPORT>", "</GRAPH_EXPORT>"

_MAX_PREFIX = 1000


def read_graphs(path: Path) -> dict[str, str]:
    """Return each graph's text by its name. A damaged graph is kept, to fail by itself."""
    graphs: dict[str, str] = {}
    for name, text in _named_graphs(path):
        if graphs.setdefault(name, text) != text:
            raise InputError(f'{path.name} has two different graphs called "{name}"; rename one')
        if len(graphs) > MAX_GRAPHS:
            raise InputError(f"{path.name} has more than {MAX_GRAPHS:,} graphs; split it")
    if not graphs:
        raise InputError(
            f"{path.name} has no graph; give a .py file with an ir_list, a .ir file, a folder of "
            f".ir files, or a UTF-8 log with graphs between {OPEN} and {CLOSE}"
        )
    return graphs


def find_graph(path: Path, name: str) -> str:
    """Return one graph's text. Every round calls this, so it reads no further than it must."""
    for source in [f for f in _ir_files(path) if f.stem == name] if path.is_dir() else [path]:
        for found, text in _named_graphs(source):
            if found == name:
                return text
    raise InputError(f'{path.name} has no graph "{name}" with this side\'s code')


def _named_graphs(path: Path) -> Iterator[tuple[str, str]]:
    if path.is_dir():
        files = _ir_files(path)
    elif path.is_file():
        files = [path]
    else:
        raise InputError(f"{path.name} is not a file; every process reads it, so save it as one")
    if sum(file.stat().st_size for file in files) > MAX_GRAPH_FILE_BYTES:
        raise InputError(f"{path.name} has more than {MAX_GRAPH_FILE_BYTES // MIB} MiB; split it")
    for file in files:
        yield from _listed_graphs(file) if file.suffix.lower() == ".py" else _written_graphs(file)


def _ir_files(folder: Path) -> list[Path]:
    """Return a folder's ``.ir`` files, but not hidden ones, which editors and macOS leave."""
    files = sorted(folder.glob("[!.]*.[iI][rR]"))
    return [file for file in files if not file.is_dir()]


def _written_graphs(path: Path) -> Iterator[tuple[str, str]]:
    # A log holds whatever else the program printed, which need not be text.
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        if path.suffix.lower() == ".ir":
            yield path.stem, stream.read(MAX_GRAPH_CHARACTERS + 1)
        else:
            for index, text in enumerate(exported_graphs(stream)):
                yield f"{path.stem}-{index}", text


def _listed_graphs(path: Path) -> Iterator[tuple[str, str]]:
    listed = getattr(run_file(path), "ir_list", None)
    if not isinstance(listed, list | tuple):
        raise InputError(f"{path.name} must define ir_list, a list of (name, IR text) pairs")
    for index, item in enumerate(listed):
        match item:
            case [str(name), str(text)] if name.strip():
                yield name, text
            case _:
                raise InputError(
                    f"{path.name}: ir_list[{index}] must be a pair of strings, (name, IR text)"
                )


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
