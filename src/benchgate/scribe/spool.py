"""The folder in which entries wait. Standard library only.

structs/<digest>.thrift           the definitions that entries refer to
logged.jsonl                      what loggers are appending to
waiting/<key>.<entries>.jsonl     closed segments, which never change
handled/<key>                     how many of a segment's lines were sent or set aside
rejected.jsonl                    lines that cannot be sent, each with the reason
"""

import base64
import fcntl
import hashlib
import json
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchgate.disk import write_whole
from benchgate.errors import InfrastructureError

BYTES_KEY = "$base64"
FORMAT_VERSION = 1
"""Written in each line, since writers of several versions may share a spool."""
_RUN_PREFIX = "run-"


@dataclass(frozen=True)
class Struct:
    """A logger's name, and the Thrift source that defines ``<name>LogEntry``."""

    name: str
    source: str

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.source.encode()).hexdigest()[:16]

    def line(self, entry: Mapping[str, Any]) -> bytes:
        record = {"logger": self.name, "struct": self.digest, "entry": entry}
        text = json.dumps({"format_version": FORMAT_VERSION, **record}, default=_plain)
        return f"{text}\n".encode()


@dataclass(frozen=True)
class Segment:
    """A file of entries that no writer appends to any more."""

    path: Path
    key: str
    entries: int


class Spool:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.rejected = folder / "rejected.jsonl"
        self._logged = folder / "logged.jsonl"

    def append(self, struct: Struct, line: bytes) -> None:
        with self._writing([struct], "set BENCHGATE_SPOOL to a writable folder"):
            _append(self._logged, line)

    def add_run(
        self, run_id: str, structs: Iterable[Struct], lines: list[bytes], advice: str
    ) -> bool:
        """Add all of a run's lines or none. Return False if the run was added before."""
        key = _RUN_PREFIX + run_id
        with self._writing(structs, advice):
            # Check the segment first: delivery writes the mark, then deletes the segment.
            if any(segment.key == key for segment in self.segments()) or self.handled(key):
                return False
            write_whole(self._segment_path(key, len(lines)), b"".join(lines))
        return True

    def count_waiting(self) -> int:
        """Return how many entries are unsent. A segment's count is taken from its name."""
        closed = sum(segment.entries - self.handled(segment.key) for segment in self.segments())
        return closed + self._count_logged()

    @contextmanager
    def delivering(self) -> Iterator[list[Segment]]:
        """Close the file that loggers append to, and yield all segments.

        Other deliveries wait until the block ends, while writers do not.
        """
        with self._lock("deliver.lock"):
            with self._lock("write.lock"):
                if entries := self._count_logged():
                    self._logged.rename(self._segment_path(f"logged-{time.time_ns()}", entries))
            yield self.segments()

    def segments(self) -> list[Segment]:
        found = []
        for path in sorted((self.folder / "waiting").glob("*.jsonl")):
            key, _, entries = path.stem.rpartition(".")
            if entries.isdecimal():
                found.append(Segment(path, key, int(entries)))
        return found

    def source(self, digest: str) -> str:
        return (self.folder / "structs" / f"{digest}.thrift").read_text(encoding="utf-8")

    def handled(self, key: str) -> int:
        try:
            return int((self.folder / "handled" / key).read_bytes())
        except (FileNotFoundError, ValueError):
            return 0

    def mark_handled(self, segment: Segment, lines: int) -> None:
        write_whole(self.folder / "handled" / segment.key, b"%d" % lines)

    def remove(self, segment: Segment) -> None:
        segment.path.unlink()
        # Keep a run's file under handled/, which stops the run from being spooled again.
        if not segment.key.startswith(_RUN_PREFIX):
            (self.folder / "handled" / segment.key).unlink(missing_ok=True)

    def reject(self, line: bytes, reason: str) -> None:
        record = {"reason": reason, "line": line.decode(errors="replace").rstrip("\n")}
        _append(self.rejected, json.dumps(record).encode() + b"\n")

    def _segment_path(self, key: str, entries: int) -> Path:
        return self.folder / "waiting" / f"{key}.{entries}.jsonl"

    def _count_logged(self) -> int:
        try:
            with self._logged.open("rb") as lines:
                return sum(1 for _ in lines)
        except FileNotFoundError:
            return 0

    @contextmanager
    def _writing(self, structs: Iterable[Struct], advice: str) -> Iterator[None]:
        """Take the writers' lock and save the structs. An error's message ends with ``advice``."""
        try:
            with self._lock("write.lock"):
                for struct in structs:
                    path = self.folder / "structs" / f"{struct.digest}.thrift"
                    if not path.exists():
                        write_whole(path, struct.source.encode())
                yield
        except OSError as error:
            raise InfrastructureError(
                f"cannot write to the scribe spool {self.folder}: {error.strerror}; {advice}"
            ) from error

    @contextmanager
    def _lock(self, name: str) -> Iterator[None]:
        self._create()
        with (self.folder / name).open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            try:
                yield
            finally:
                # Unlock explicitly: closing would not, if another thread has forked meanwhile.
                fcntl.flock(lock, fcntl.LOCK_UN)

    def _create(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        # Hide the folder from git only if it is empty, since otherwise it is the user's.
        if not any(self.folder.iterdir()):
            (self.folder / ".gitignore").write_text("*\n")
        for part in ("structs", "waiting", "handled"):
            (self.folder / part).mkdir(exist_ok=True)


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        return {BYTES_KEY: base64.b64encode(value).decode()}
    if isinstance(value, set | frozenset):
        return list(value)
    if hasattr(value, "tolist"):  # numpy's and torch's scalars and arrays
        return value.tolist()
    raise TypeError(f"a value of type {type(value).__name__} has no Thrift form")


def _append(path: Path, line: bytes) -> None:
    with path.open("a+b") as file:
        # Start a new line if the last writer was killed in the middle of one.
        end = file.tell()
        torn = end > 0 and os.pread(file.fileno(), 1, end - 1) != b"\n"
        file.write(b"\n" + line if torn else line)
