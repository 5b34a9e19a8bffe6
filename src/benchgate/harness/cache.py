"""Where kinds keep what outlives one process, such as compiled snippets."""

import os
import tempfile
from pathlib import Path

VARIABLE = "BENCHGATE_CACHE"


def cache_folder(name: str) -> Path:
    """Both sides and all runs share it, so whatever is kept there is named by its content."""
    folder = Path(os.environ[VARIABLE], name)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def write_atomically(path: Path, text: str) -> None:
    """Another process may be reading or writing the same file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        Path(scratch, path.name).write_text(text, encoding="utf-8")
        Path(scratch, path.name).replace(path)
