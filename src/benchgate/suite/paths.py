"""The files that an entry's ``path`` stands for, when it is a folder or a glob."""

import glob
import os
import re
from pathlib import Path

from benchgate.errors import InputError


def files_of(typed: str, folder: Path, marker: str | None) -> list[str] | None:
    """Return the files, relative to the suite's ``folder``; or None if ``typed`` is a plain path.

    Files without the kind's ``marker`` are helpers or scripts, and must not be run.
    """
    # Ask os.path and glob. Path raises for a name that is too long, and finds hidden files.
    if marker and os.path.isdir(folder / typed):  # noqa: PTH112
        pattern = f"{glob.escape(typed)}/**/*.py"
    elif re.search(r"[*?[]", typed) and not os.path.exists(folder / typed):  # noqa: PTH110
        pattern = typed
    else:
        return None
    found = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    files = sorted({os.path.normpath(name) for name in found if _is_wanted(folder / name, marker)})
    if not files:
        raise InputError(f'"{typed}" has no benchmark file; paths are relative to {folder}')
    return files


def _is_wanted(path: Path, marker: str | None) -> bool:
    if marker is None:
        return path.is_file()
    is_python = path.suffix == ".py" and path.is_file()
    return is_python and re.search(marker, path.read_text("utf-8-sig", "replace")) is not None
