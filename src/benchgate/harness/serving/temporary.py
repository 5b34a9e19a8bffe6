"""A temporary folder for each child, which ends without running any clean-up of its own."""

import contextlib
import getpass
import os
import re
import sys
import tempfile
from pathlib import Path

_CLANG = re.compile("clang|icpx|hipcc")


def enter(folder: str) -> None:
    """Have this process, and those that it starts, keep their temporary files in ``folder``."""
    # Inductor's cache stays where it was, or every round would compile afresh.
    cache = Path(folder).with_name(f"torchinductor_{_user()}")
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(cache))
    # Its precompiled headers ignore the variable, and are found through a link. Clang would record
    # the link's path in them, and fail in every later process, the user's own included.
    if sys.platform == "linux" and not _CLANG.search(os.environ.get("CXX", "")):
        with contextlib.suppress(OSError):
            cache.mkdir(exist_ok=True)
            Path(folder, cache.name).symlink_to(cache)
    os.environ["TMPDIR"] = tempfile.tempdir = folder


def leave() -> None:
    os.environ["TMPDIR"] = tempfile.tempdir = str(Path(tempfile.gettempdir()).parent)


def _user() -> str:
    """As Inductor spells it."""
    try:
        return re.sub(r'[\\/:*?"<>|]', "_", getpass.getuser())
    except (KeyError, OSError):
        return f"uid_{os.getuid()}"
