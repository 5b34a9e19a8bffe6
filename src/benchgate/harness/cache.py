"""Where kinds keep what outlives one process, such as compiled snippets."""

import os
from pathlib import Path

VARIABLE = "BENCHGATE_CACHE"


def cache_folder(name: str) -> Path:
    """Both sides and all runs share it, so whatever is kept there is named by its content."""
    folder = Path(os.environ[VARIABLE], name)
    folder.mkdir(parents=True, exist_ok=True)
    return folder
