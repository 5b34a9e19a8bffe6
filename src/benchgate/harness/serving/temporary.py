"""A temporary folder for each child. The fork server deletes it, as a child is killed."""

import contextlib
import getpass
import itertools
import multiprocessing
import os
import re
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

_CLANG = re.compile("clang|icpx|hipcc")
_LONGEST_SOCKET_FOLDER = 107 - len("/pymp-12345678/listener-12345678")


def enter(folder: str) -> None:
    """Have this process, and those that it starts, keep their temporary files in ``folder``."""
    # Keep Inductor's cache where it was, or every round would compile afresh.
    cache = Path(folder).with_name(f"torchinductor_{_user()}")
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(cache))
    # Link to it too, as its precompiled headers ignore the variable. Not for Clang, which would
    # record the link's path in them and fail in every later process, the user's own included.
    if sys.platform == "linux" and not _CLANG.search(os.environ.get("CXX", "")):
        with contextlib.suppress(OSError):
            cache.mkdir(exist_ok=True)
            Path(folder, cache.name).symlink_to(cache)
    os.environ["TMPDIR"] = tempfile.tempdir = folder


def shorten_socket_paths() -> None:
    """If the temporary folder's path is too long for a socket, give multiprocessing a short one.

    A DataLoader's worker hands tensors over through a socket, and hangs if it cannot make one.
    """
    folder = tempfile.gettempdir()
    if sys.platform == "linux" and len(os.fsencode(folder)) > _LONGEST_SOCKET_FOLDER:
        alias = f"/proc/{os.getpid()}/fd/{os.open(folder, os.O_PATH)}"
        vars(multiprocessing.current_process())["_config"]["tempdir"] = alias


def leave() -> None:
    """Go back to the temporary folder that this process had before ``enter``."""
    os.environ["TMPDIR"] = tempfile.tempdir = str(Path(tempfile.gettempdir()).parent)


def contents(folders: Iterable[str]) -> set[Path]:
    walked = itertools.chain(*map(os.walk, folders))
    return {Path(parent, name) for parent, inner, files in walked for name in (*inner, *files)}


def delete(paths: Iterable[Path]) -> None:
    for path in sorted(paths, reverse=True):
        with contextlib.suppress(OSError):
            path.rmdir() if path.is_dir() and not path.is_symlink() else path.unlink()


def _user() -> str:
    """Return the user's name, as Inductor spells it in its cache's path."""
    try:
        return re.sub(r'[\\/:*?"<>|]', "_", getpass.getuser())
    except (KeyError, OSError):
        return f"uid_{os.getuid()}"
