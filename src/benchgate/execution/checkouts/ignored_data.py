"""The suite's ``data``: files that git ignores, and that both checkouts get links to."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchgate.environment.git import Git


def find_ignored(repository: Path, name: str) -> Iterator[Path]:
    """Yield what git ignores of a file or folder. Each side has its own copy of the rest."""
    wanted = Path(name)
    flags = ("--others", "--ignored", "--exclude-standard", "--directory")
    for path in map(Path, Git(repository).records("ls-files", *flags)):
        if wanted.is_relative_to(path) and (repository / wanted).exists():
            yield wanted
        elif path.is_relative_to(wanted) and {"__pycache__", ".benchgate"}.isdisjoint(path.parts):
            yield path


def link_ignored(repository: Path, paths: Sequence[Path], checkout: Path) -> None:
    for path in paths:
        if not os.path.lexists(link := checkout / path):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(repository / path)
