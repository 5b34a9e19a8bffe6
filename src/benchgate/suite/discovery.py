"""Finding the benchmarks that a project has written for other harnesses."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from benchgate.plugins import find_kind, registered_kinds

_NOT_THE_PROJECT = re.compile(r"\..*|__pycache__|site-packages|node_modules|build|third_?party")
_MOST_BYTES = 1 << 20
_MOST_FILES = 50_000


def find_entries(start: Path) -> list[tuple[str, Path]]:
    """Return a suite entry's kind and ``path`` for each benchmark file or folder under ``start``.

    A path is left out if a folder above it is returned with the same kind.
    """
    found = []
    for _, file in zip(range(_MOST_FILES), _python_files(start), strict=False):
        text = ""
        with contextlib.suppress(OSError), file.open(encoding="utf-8-sig", errors="replace") as f:
            text = f.read(_MOST_BYTES)
        for name in registered_kinds():
            kind = find_kind(name)
            if not (kind and kind.signature and re.search(kind.signature, text)):
                continue
            if path := kind.entry_path(file):
                found.append((name, path))
                break
    return [
        (name, path)
        for name, path in dict.fromkeys(found)
        if not any((name, parent) in found for parent in path.parents)
    ]


def _python_files(start: Path) -> Iterator[Path]:
    if start.is_file():
        yield start
    for folder, inner, names in os.walk(start):
        is_environment = "pyvenv.cfg" in names or "conda-meta" in inner
        inner[:] = sorted(n for n in inner if not (is_environment or _NOT_THE_PROJECT.fullmatch(n)))
        files = (Path(folder, name) for name in sorted(names) if name.endswith(".py"))
        yield from filter(Path.is_file, files)
