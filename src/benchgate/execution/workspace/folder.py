"""The local folder of a run: its journal, its logs, and what waits to be published."""

import json
import os
import re
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import filelock
from pydantic import TypeAdapter

from benchgate.errors import BenchgateError, InputError
from benchgate.execution.workspace.disk import require_room, write_whole, writing
from benchgate.records.job import Job
from benchgate.records.run import Attempt, RunInfo

State = Literal["consolidated", "published", "spooled"]

KEPT_SHARDS = 20
KEPT_RUNS = 20
KEPT_SECONDS = 24 * 3600

_RUN = "run.json"
_JOURNAL = "journal.jsonl"
_VERDICTS = "verdicts.json"


class StillGoingError(InputError):
    """Another process is at work on the run."""


def home() -> Path:
    return Path(".benchgate").resolve()


def spool_folder() -> Path:
    return Path(os.environ.get("BENCHGATE_SPOOL") or home() / "scribe").resolve()


def new_run(suite_name: str, compares: bool) -> RunInfo:
    now = datetime.now(UTC)
    run_id = f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
    return RunInfo(run_id, suite_name, now, "pr" if compares else "run")


def undelivered_runs() -> list[str]:
    """The ids of those that began to measure, and have not reached both a store and the spool."""
    return [folder.name for folder in sorted(home().glob("runs/*")) if _is_undelivered(folder)]


def prune_runs() -> None:
    """Delete the old folders that hold nothing which the store lacks."""
    for folder in sorted(home().glob("runs/*"))[:-KEPT_RUNS]:
        with suppress(OSError):  # Another run was quicker, or another user owns it.
            if time.time() - folder.stat().st_mtime > KEPT_SECONDS and not _is_undelivered(folder):
                _delete(folder)


def prune_shards() -> None:
    """An agent's unfinished shards leave their logs, and cancelling one is routine."""
    for folder in sorted(home().glob("shards/*"))[:-KEPT_SHARDS]:
        _delete(folder)


@dataclass(frozen=True)
class Workspace:
    info: RunInfo
    job: Job

    @classmethod
    def of(cls, info: RunInfo, job: Job) -> "Workspace":
        workspace = cls(info, job)
        document = json.dumps(asdict(workspace), indent=2, default=datetime.isoformat)
        with writing(home()):
            workspace.logs.mkdir(parents=True, exist_ok=True)
            (home() / ".gitignore").write_text("*\n")
            write_whole(workspace.folder / _RUN, document.encode())
        return workspace

    @classmethod
    def open(cls, run_id: str) -> "Workspace":
        """Take an id, a prefix that only one id has, or ``latest``."""
        known = sorted(path.parent.name for path in home().glob(f"runs/*/{_RUN}"))
        prefix = known[-1].rpartition("-")[0] if known and run_id == "latest" else run_id
        matches = [name for name in known if name.startswith(prefix)]
        if matches and run_id == "latest":  # Ids give only the second in which their runs began.
            return max(map(cls._read, matches), key=lambda each: each.info.started_at)
        if len(matches) != 1:
            offer = ", ".join((matches or known)[-5:]) or "none"
            problem = "several runs begin with" if matches else "there is no run"
            raise InputError(f'{problem} "{run_id}" in {home() / "runs"}; the latest are: {offer}')
        return cls._read(matches[0])

    def with_store(self, store: str | None) -> "Workspace":
        return replace(self, job=replace(self.job, store=store or self.job.store))

    @property
    def folder(self) -> Path:
        if (attempt := self.job.attempt) == Attempt():
            return home() / "runs" / self.info.id
        # Apart from whole runs, so that `benchgate publish` never commits a part as the whole.
        name = f"{self.info.id}.{attempt.target}.{attempt.shard}-{attempt.number}"
        return home() / "shards" / name

    @property
    def journal(self) -> Path:
        return self.folder / _JOURNAL

    @property
    def verdicts(self) -> Path:
        """What a comparison has in place of a journal."""
        return self.folder / _VERDICTS

    @property
    def staged(self) -> Path:
        """What goes to the store."""
        return self.folder / "attempt"

    @property
    def logs(self) -> Path:
        return self.staged / "logs"

    def log(self, *names: str) -> Path:
        return self.logs / (re.sub(r"[^\w.-]", "_", ".".join(names)) + ".log")

    def mark(self, state: State) -> None:
        with writing(self.folder):
            (self.folder / state).touch()

    def is_marked(self, state: State) -> bool:
        return (self.folder / state).exists()

    def forget(self) -> None:
        """Keep the logs, but let ``latest`` mean the run before this one."""
        (self.folder / _RUN).unlink()

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other processes from measuring, publishing or deleting the run."""
        with _claim(self.folder):
            yield

    def require_room(self) -> None:
        """What fails on a full disk must not be recorded, or judged, as the case's own failure."""
        for folder in (self.folder, spool_folder(), Path(tempfile.gettempdir())):
            require_room(folder)

    @classmethod
    def _read(cls, run_id: str) -> "Workspace":
        path = home() / "runs" / run_id / _RUN
        try:
            return TypeAdapter(cls).validate_python(json.loads(path.read_bytes()))
        except ValueError:
            raise InputError(f"{path} is damaged; delete its folder") from None


def _delete(folder: Path) -> None:
    """One that is in use, or that will not go, must not fail this run."""
    with suppress(BenchgateError, OSError), _claim(folder):
        # First, so that half a folder is never taken for a run that waits.
        (folder / _RUN).unlink(missing_ok=True)
        shutil.rmtree(folder)


def _is_undelivered(folder: Path) -> bool:
    def has(name: str) -> bool:
        return (folder / name).exists()

    began = has(_RUN) and any(map(has, (_JOURNAL, _VERDICTS, "consolidated")))
    return began and not (has("published") and has("spooled"))


@contextmanager
def _claim(folder: Path) -> Iterator[None]:
    # One lock a process, so that a stage may claim what its command has claimed already.
    lock = filelock.FileLock(folder / "lock", blocking=False, is_singleton=True, thread_local=False)
    with writing(folder):
        try:
            lock.acquire()
        except filelock.Timeout:
            raise StillGoingError(
                f"the run {folder.name} is still going in another process"
            ) from None
    try:
        yield
    finally:
        lock.release()
