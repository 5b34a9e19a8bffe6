"""Where kinds keep what outlives one process, such as compiled snippets."""

import contextlib
import os
import tempfile
import time
from pathlib import Path

VARIABLE = "BENCHGATE_CACHE"
_KEPT_SECONDS = 7 * 24 * 3600


def cache_folder(name: str) -> Path:
    """Both sides and all runs share it, so whatever is kept there is named by its content."""
    folder = Path(os.environ[VARIABLE], name)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def prune(folder: Path) -> None:
    """Drop the files that no run has touched for a week, or an agent would keep all it ever saw."""
    for file in folder.glob("*.*"):
        with contextlib.suppress(FileNotFoundError):  # Another run was quicker.
            if time.time() - file.stat().st_mtime > _KEPT_SECONDS:
                file.unlink()


def write_atomically(path: Path, text: str) -> None:
    """Another process may be reading or writing the same file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        Path(scratch, path.name).write_text(text, encoding="utf-8")
        Path(scratch, path.name).replace(path)
