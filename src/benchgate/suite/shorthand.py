"""``KIND:PATH`` as a SUITE, such as ``pytest:benchmarks/ops``.

Jobs, checkouts and agents all know a suite by the path of its file. A shorthand has no file, so it
is given a made-up path beside the file or folder that it names: ``benchmarks/pytest:ops``.
"""

import os
from pathlib import Path

from benchgate.plugins import registered_kinds


def as_path(typed: str) -> Path:
    """Return the path of a SUITE as typed: a shorthand's made-up path, or else the file's own.

    It is relative if ``typed`` is. Shipped suites are not looked up here.
    """
    kind, colon, rest = typed.partition(":")
    if not colon or kind.lower() not in registered_kinds() or os.path.isfile(typed):  # noqa: PTH113
        return Path(typed)
    target = Path(rest.strip()).expanduser()
    # Stay inside a repository's top folder, whose own name differs from checkout to checkout.
    if target.name in ("", "..") or os.path.exists(target / ".git"):  # noqa: PTH110
        return target / f"{kind.lower()}:."
    return target.with_name(f"{kind.lower()}:{target.name}")


def split(path: Path) -> tuple[str, Path] | None:
    """Return the kind and the file or folder that such a path names, or None for any other path."""
    kind, colon, name = path.name.partition(":")
    if colon and kind in registered_kinds() and not os.path.isfile(path):  # noqa: PTH113
        return kind, path.parent / name
    return None


def exists(path: Path) -> bool:
    """Return whether there is such a suite: its file, or what its shorthand names."""
    return named[1].exists() if (named := split(path)) else path.is_file()


def default_name(path: Path) -> str:
    """Return the name of a suite that gives none."""
    if named := split(path):
        return Path(path.name.partition(":")[2]).stem or named[0]
    return path.stem
