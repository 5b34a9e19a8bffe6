"""Writing a command's output: the files that the user asked for, and the standard streams."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from benchgate.disk import DISK_FULL_ERRNOS, write_whole
from benchgate.errors import InfrastructureError, InputError
from benchgate.reports.text import visible

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


def complain(problem: object) -> None:
    """Print a problem to standard error, with any control codes in it spelled out."""
    print(f"benchgate: {visible(str(problem))}", file=sys.stderr)


def write_file(path: Path, text: str) -> None:
    """Write a file, whole or not at all, and make its folder if need be."""
    data = text.encode(errors="backslashreplace")  # A name may hold a lone surrogate.
    try:
        if path.is_symlink() or (path.exists() and not path.is_file()):
            path.write_bytes(data)  # Such as /dev/stdout, which a rename would replace.
        else:
            write_whole(path, data, keep_mode=True)
    except OSError as error:
        problem = f"cannot write {path}: {error.strerror}"
        if error.errno in DISK_FULL_ERRNOS:
            raise InfrastructureError(f"{problem}; free some space") from None
        raise InputError(problem) from None


class _ForgivingFile(io.FileIO):
    """A file that remembers its first failed write instead of raising, and drops later ones."""

    failure: OSError | None = None

    def write(self, data: "ReadableBuffer") -> int:
        if self.failure is None:
            try:
                return super().write(data)
            except OSError as error:
                self.failure = error
        return memoryview(data).nbytes


@contextmanager
def guarded_streams() -> Iterator[None]:
    """Let the command finish even if its output cannot be written, and report that at the end.

    Otherwise rich and typer exit 1 on a closed pipe, which would read as a regression.
    """
    output, errors = _ForgivingFile(1, "w", closefd=False), _ForgivingFile(2, "w", closefd=False)
    sys.stdout, sys.stderr = _text_stream(sys.stdout, output), _text_stream(sys.stderr, errors)
    try:
        yield
    finally:
        sys.stdout.flush()
        # A closed pipe is no error: a reader such as `head` has all that it wants.
        if output.failure and not isinstance(output.failure, BrokenPipeError):
            raise InfrastructureError(
                f"cannot write to standard output: {output.failure.strerror}; "
                "free some space, or send it elsewhere"
            )


def _text_stream(stream: TextIO, file: _ForgivingFile) -> TextIO:
    buffer = io.BufferedWriter(file)
    return io.TextIOWrapper(buffer, stream.encoding, stream.errors, line_buffering=True)
