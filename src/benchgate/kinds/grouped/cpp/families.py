"""The C++ snippets of one file, which are built together whichever of them a run selects.

What the compiler inlines into a snippet depends on the others in its build. A count would
otherwise step by a few instructions whenever a selection or a shard changed.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from benchgate.harness.cache import cache_folder, write_atomically
from benchgate.kinds.grouped.snippet import Snippet
from benchgate.records.case import digest

CACHE = "cpp-snippets"


def save_family(snippets: Sequence[Snippet]) -> str:
    """Give its name. With the whole list in each case, a listing would grow as its square."""
    members = [asdict(snippet) for snippet in snippets]
    write_atomically(_path(name := digest(members)), json.dumps(members))
    return name


def load_family(name: str) -> list[Snippet]:
    members = json.loads(_path(name).read_text())
    return [replace(Snippet(**member), family=name) for member in members]


def _path(name: str) -> Path:
    return cache_folder(CACHE) / f"{name}.family"
