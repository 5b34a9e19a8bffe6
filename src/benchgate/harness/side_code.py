"""Where one side's code is, and how a path into another copy of the project maps onto it."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Code:
    """Where one side's code is. All paths are absolute."""

    root: str
    import_paths: list[str]
    foreign: list[str] = field(default_factory=list)
    """Other copies of the project, innermost first: the other checkout and the user's tree."""
    shared: list[str] = field(default_factory=list)
    """Head's benchmark files and folders, which both sides run."""
    packages: dict[str, str] = field(default_factory=dict)
    """Each top-level name that this checkout defines, and the folder that holds it."""
    libraries: list[str] = field(default_factory=list)
    """Installed packages that fork servers preload. They may import another copy of the project."""
    variables: dict[str, str] = field(default_factory=dict)
    """Environment variables that differ by side."""
    changed: list[str] = field(default_factory=list)
    """The files that head edits or adds, without docs and tests, relative to a checkout."""


def own_copy(code: Code, path: str) -> str | None:
    """Return this side's counterpart of a path that lies in another copy of the project."""
    path = os.path.normpath(path)
    if is_within(path, [code.root, *code.shared]):
        return None
    for root in code.foreign:
        if is_within(path, [root]):
            return None if _is_installed(path, root) else code.root + path[len(root) :]
    return None


def _is_installed(path: str, root: str) -> bool:
    """Return whether a path is part of an environment or an interpreter that lies in the tree."""
    folders = [each for each in Path(path).parents if str(each).startswith(root + os.sep)]
    return any(
        str(folder) in (sys.prefix, sys.base_prefix)
        or folder.name == "site-packages"
        or os.path.exists(folder / "pyvenv.cfg")  # noqa: PTH110
        for folder in ([Path(path), *folders] if path != root else ())
    )


def is_within(path: str, folders: list[str]) -> bool:
    return any(path == folder or path.startswith(folder + os.sep) for folder in folders)


def with_import_paths(code: Code, variables: Mapping[str, str]) -> dict[str, str]:
    """Return variables with which Python imports the checkout ahead of an installed copy."""
    paths = [*code.import_paths, *variables.get("PYTHONPATH", "").split(os.pathsep)]
    return {**variables, "PYTHONPATH": os.pathsep.join(dict.fromkeys(filter(None, paths)))}
