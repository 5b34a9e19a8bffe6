"""Where a checkout keeps its importable code, and where its benchmarks."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchgate.records.suite import Suite

_NOT_THE_PROJECT = re.compile(r"\..*|tests?|docs?|examples?|third_?party|vendor|extern(al)?|build")
_BENCHMARK_FOLDER = re.compile(r"bench|benches|benchmarks?|benchmarking|perf", re.IGNORECASE)


def import_paths(root: Path, declared: Sequence[str]) -> list[str]:
    """The declared folders come first; flat and ``src`` layouts need none."""
    folders = dict.fromkeys(root / name for name in (*declared, "src", "."))
    return [str(folder) for folder in folders if folder.is_dir()]


def top_level_names(root: Path, paths: Sequence[str], depth: int) -> dict[str, str]:
    """Name the modules on the import paths, and the packages up to ``depth`` folders down.

    A package that is found here but imported from elsewhere is an installed copy of the project.
    """
    found = list(_packages(root, depth))
    for folder in map(Path, paths):
        found += [*folder.glob("*.py"), *_packages(folder, 0)]
    return {path.stem: str(path.parent.relative_to(root)) for path in found}


def shared_paths(suite: Suite, roots: Sequence[Path]) -> list[str]:
    """Give the files that count as head's benchmarks, and so run on both sides.

    A sibling of a benchmark file may be the code under test, which each side must take from its
    own checkout. Only in a folder named for benchmarks are siblings part of the benchmark.
    """
    shared = []
    for entry in suite.entries:
        if "path" in entry.options:
            file = (suite.path.parent / entry.options["path"]).resolve()
            root = next((root for root in roots if file.is_relative_to(root)), None)
            folders = file.parent.relative_to(root).parts if root else ()
            apart = any(_BENCHMARK_FOLDER.fullmatch(name) for name in folders)
            shared.append(str(file.parent if apart else file))
    return shared


def _packages(folder: Path, depth: int) -> Iterator[Path]:
    for child in folder.iterdir():
        if child.is_dir() and not _NOT_THE_PROJECT.fullmatch(child.name):
            if (child / "__init__.py").exists():
                yield child
            elif depth and not child.is_symlink():
                yield from _packages(child, depth - 1)
