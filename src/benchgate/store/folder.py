"""A store in a folder."""

import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from benchgate.disk import write_whole
from benchgate.errors import InfrastructureError
from benchgate.store import MissingFileError


class FolderStore:
    def __init__(self, root: Path) -> None:
        self.url = str(root)
        self._root = root

    def write(self, key: str, data: bytes) -> None:
        with self._reporting(f"write {key}"):
            write_whole(self._root / key, data)

    def check_writable(self, unused_key: str) -> None:
        with self._reporting("write a file"):
            tempfile.TemporaryFile(dir=self._root, prefix=".").close()

    def update(self, key: str, change: Callable[[bytes | None], bytes]) -> None:
        import filelock  # Only nightly runs need it.

        path = self._root / key
        with self._reporting(f"write {key}"):
            path.parent.mkdir(parents=True, exist_ok=True)
            with filelock.FileLock(path.with_name(f".{path.name}.lock")):
                self.write(key, change(self.read(key) if path.exists() else None))

    def read(self, key: str) -> bytes:
        with self._reporting(f"read {key}"):
            try:
                return (self._root / key).read_bytes()
            except FileNotFoundError:
                raise MissingFileError(f"the store {self.url} has no {key}") from None

    def files(self, folder: str) -> list[str]:
        with self._reporting(f"list {folder}"):
            return sorted(_walk(self._root / folder))

    def sizes(self, folder: str) -> dict[str, int]:
        found = {}
        with self._reporting(f"list {folder}"), suppress(FileNotFoundError):
            for entry in (self._root / folder).iterdir():
                # A writer's partial file may be gone by now.
                with suppress(FileNotFoundError):
                    if stat.S_ISREG((status := entry.stat()).st_mode):
                        found[entry.name] = status.st_size
        return found

    @contextmanager
    def _reporting(self, action: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InfrastructureError(
                f"cannot {action} in the store {self.url}: {error.strerror}; "
                "check the folder, or choose another with --store"
            ) from error


def _walk(folder: Path) -> Iterator[str]:
    """Yield the relative paths of the files under ``folder``, but for writers' temporary ones.

    A folder that we may not read raises, where ``rglob`` would pass it off as empty.
    """
    try:
        entries = list(folder.iterdir())
    except FileNotFoundError:
        return
    for entry in entries:
        if entry.is_dir() and not entry.is_symlink():
            yield from (f"{entry.name}/{name}" for name in _walk(entry))
        elif not (entry.match(".*.partial") or entry.match(".*.lock")):
            yield entry.name
