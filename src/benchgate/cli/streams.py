"""Standard output and error that cannot cost a run its results or its exit code."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO

from benchgate.errors import InfrastructureError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class _Outlet(io.FileIO):
    """After a write that fails, it drops the rest."""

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
    """Let the command finish, and only then say that its output was lost.

    Left alone, rich and typer exit 1 on a closed pipe, which would read as a regression.
    """
    output, errors = _Outlet(1, "w", closefd=False), _Outlet(2, "w", closefd=False)
    sys.stdout, sys.stderr = _like(sys.stdout, output), _like(sys.stderr, errors)
    try:
        yield
    finally:
        sys.stdout.flush()
        # A reader that has left, as `head` does, wants no more.
        if output.failure and not isinstance(output.failure, BrokenPipeError):
            raise InfrastructureError(
                f"cannot write to standard output: {output.failure.strerror}; "
                "free some space, or send it elsewhere"
            )


def _like(stream: TextIO, outlet: _Outlet) -> TextIO:
    buffer = io.BufferedWriter(outlet)
    return io.TextIOWrapper(buffer, stream.encoding, stream.errors, line_buffering=True)
