"""Where we write, and writing on a disk that may be full, in a process that may be killed."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchgate.errors import InfrastructureError

DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
LEAST_ROOM = 1 << 20
HOME_VARIABLE = "BENCHGATE_HOME"


def home() -> Path:
    """Return the folder ``.benchgate``, which holds all that benchgate keeps by default."""
    return Path(os.environ.get(HOME_VARIABLE, ""), ".benchgate").expanduser().resolve()


def spool_folder() -> Path:
    return Path(os.environ.get("BENCHGATE_SPOOL") or home() / "scribe").resolve()


def write_whole(path: Path, data: bytes, *, keep_mode: bool = False) -> None:
    """Write a file in one step, so that a kill leaves the old file or the new one, never a part.

    Its folder is made if need be. With ``keep_mode``, it keeps the old file's permissions.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    # Parquet readers pass over names that start with a dot, so what a kill leaves breaks nothing.
    draft = path.with_name(f".{os.urandom(16).hex()}.partial")
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if keep_mode and path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Turn an OSError in the block into an error that names the folder and says what to do."""
    try:
        yield
    except OSError as error:
        raise _refusal(folder, error) from error


def require_room(folder: Path) -> None:
    """Raise if the folder has no room. It tries a write, as free space says nothing of quotas."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(bytes(LEAST_ROOM))
    except OSError as error:
        if error.errno in DISK_FULL_ERRNOS:
            raise _refusal(folder, error) from None


def _refusal(folder: Path, error: OSError) -> InfrastructureError:
    advice = (
        "free some space"
        if error.errno in DISK_FULL_ERRNOS
        else f"work in a folder that you can write to, or name one in {HOME_VARIABLE}"
    )
    return InfrastructureError(f"cannot write in {folder}: {error.strerror}; {advice}")
