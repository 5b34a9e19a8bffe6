"""Where kinds keep what outlives one process, such as compiled snippets."""

import contextlib
import os
import shutil
import time
from pathlib import Path

VARIABLE = "BENCHGATE_CACHE"
_KEPT_SECONDS = 7 * 24 * 3600


def cache_folder(name: str) -> Path:
    """Return a folder that both sides and all runs share, so name what is in it by its content.

    Each run prunes it at its end, so touch an entry whenever it is used.
    """
    folder = Path(os.environ[VARIABLE], name)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def prune(folder: Path) -> None:
    """Drop what no run has touched for a week, or an agent would keep all that it ever saw."""
    for entry in folder.glob("*"):
        with contextlib.suppress(OSError):  # Another run was quicker, or another user owns it.
            if time.time() - entry.stat().st_mtime > _KEPT_SECONDS:
                (shutil.rmtree if entry.is_dir() else os.unlink)(entry)
