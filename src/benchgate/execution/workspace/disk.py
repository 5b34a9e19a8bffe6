"""Writing on a disk that may be full, in a process that may be killed."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from benchgate.errors import InfrastructureError
from benchgate.harness.serving.failures import DISK_FULL_ERRNOS

LEAST_ROOM = 1 << 20


def write_whole(path: Path, data: bytes) -> None:
    """Write a file in one step, so that a kill leaves the old file or the new one, never a part."""
    draft = path.with_name(f".{secrets.token_hex(8)}.draft")
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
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
        else "work in a folder that you can write to"
    )
    return InfrastructureError(f"cannot write in {folder}: {error.strerror}; {advice}")
