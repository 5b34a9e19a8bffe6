"""Writing a file that the user asked for."""

from pathlib import Path

from benchgate.errors import InfrastructureError, InputError
from benchgate.execution.workspace.disk import FULL, write_whole


def write_file(path: Path, text: str) -> None:
    data = text.encode(errors="backslashreplace")  # A name may hold a lone surrogate.
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_symlink() or (path.exists() and not path.is_file()):
            path.write_bytes(data)  # Such as /dev/stdout, which a rename would replace.
        else:
            write_whole(path, data)
    except OSError as error:
        problem = f"cannot write {path}: {error.strerror}"
        if error.errno in FULL:
            raise InfrastructureError(f"{problem}; free some space") from None
        raise InputError(problem) from None
