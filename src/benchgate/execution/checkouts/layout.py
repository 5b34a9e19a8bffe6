"""Where a checkout keeps its importable code, and where its benchmarks."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchgate.plugins import load_kind
from benchgate.records.suite import BENCHMARK_FOLDER, Suite

_NOT_THE_PROJECT = re.compile(r"\..*|tests?|docs?|examples?|third_?party|vendor|extern(al)?|build")


def import_paths(root: Path, declared: Sequence[str]) -> list[str]:
    """Return the folders to import from: the declared ones, then ``src`` and the root."""
    folders = dict.fromkeys(root / name for name in (*declared, "src", "."))
    return [str(folder) for folder in folders if folder.is_dir()]


def top_level_names(
    root: Path, paths: Sequence[str], depth: int, benchmarks: Sequence[Path] = ()
) -> dict[str, str]:
    """Name the modules on the import paths, and the packages up to ``depth`` folders down.

    A package that is found here but imported from elsewhere is an installed copy of the project.
    So is a module beside one of the ``benchmarks``, which are files relative to the root.
    """
    found = list(_packages(root, depth))
    files = {root / file for file in benchmarks}
    for folder in {
        file.parent
        for file in files
        if not (file.is_dir() or _is_benchmark_folder(file.parent.relative_to(root)))
    }:
        if not (folder / "__init__.py").exists():
            found += set(folder.glob("*.py")) - files
    for folder in map(Path, paths):
        found += [*set(folder.glob("*.py")) - files, *_packages(folder, 0)]
    return {
        path.stem: str(path.parent.relative_to(root))
        for path in found
        # Leave out names of the standard library, whose modules are no copies of the project.
        if path.stem not in {*sys.stdlib_module_names, "__main__"}
    }


def benchmark_files(suite: Suite) -> list[Path]:
    paths = filter(None, (entry.options.get("path") for entry in suite.entries))
    return [(suite.path.parent / path).resolve() for path in paths]


def shared_paths(suite: Suite, roots: Sequence[Path]) -> list[str]:
    """Return the files that count as head's benchmarks, and so run on both sides.

    A sibling of a benchmark file may be the code under test, which each side must take from its
    own checkout. Only in a folder named for benchmarks, and not declared as an import path, are
    siblings part of the benchmark.
    """
    shared = []
    with_paths = (entry for entry in suite.entries if entry.options.get("path"))
    for entry, path in zip(with_paths, benchmark_files(suite), strict=True):
        folder = path if path.is_dir() else path.parent
        inside = relative_to_any(folder, roots)
        apart = (
            inside and _is_benchmark_folder(inside) and inside not in map(Path, suite.import_paths)
        )
        if apart or load_kind(entry.kind).folder:
            shared.append(str(folder))
        elif path != folder:
            shared.append(str(path))
    return shared


def relative_to_any(file: Path, roots: Sequence[Path]) -> Path | None:
    return next((file.relative_to(root) for root in roots if file.is_relative_to(root)), None)


def _is_benchmark_folder(folder: Path) -> bool:
    """Return whether the folder, or one above it, is named for benchmarks."""
    return any(BENCHMARK_FOLDER.fullmatch(name) for name in folder.parts)


def _packages(folder: Path, depth: int) -> Iterator[Path]:
    for child in folder.glob("*/"):
        # Skip a folder that we cannot enter, as is common with a container's volume.
        if os.access(child, os.X_OK) and not _NOT_THE_PROJECT.fullmatch(child.name):
            if (child / "__init__.py").exists():
                yield child
            elif depth and not child.is_symlink() and not BENCHMARK_FOLDER.fullmatch(child.name):
                yield from _packages(child, depth - 1)
