"""Reading a user's file, up to a size."""

from pathlib import Path

from benchgate.errors import InputError
from benchgate.records.limits import MIB


def read_file(path: Path, shown_as: str, most: int) -> bytes:
    """Return a file's bytes. Refuse a file that cannot be read, or has more than ``most``."""
    try:
        with path.open("rb") as file:
            data = file.read(most + 1)  # Read to find the size, as a pipe does not tell it.
    except OSError as error:
        raise InputError(f"{shown_as}: cannot be read: {error.strerror}") from None
    if len(data) > most:
        raise InputError(f"{shown_as}: the file may hold at most {most // MIB} MiB; split it")
    return data
