"""Creating, finding, locking and pruning the local folders of runs."""

import json
import re
import secrets
import shutil
import tempfile
import time
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import filelock

from benchgate.disk import home, require_room, spool_folder, write_whole, writing
from benchgate.errors import BenchgateError, InputError
from benchgate.execution.workspace.journal import read_record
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


def make_home() -> None:
    """Create ``.benchgate``, and have git ignore it."""
    home().mkdir(parents=True, exist_ok=True)
    (home() / ".gitignore").write_text("*\n")


def new_run(suite_name: str, compares: bool) -> RunInfo:
    now = datetime.now(UTC)
    run_id = f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
    return RunInfo(run_id, suite_name, now, "pr" if compares else "run")


def undelivered_runs() -> list[str]:
    """Return the ids of the runs that began measuring, but are not yet both stored and spooled."""
    return [folder.name for folder in sorted(home().glob("runs/*")) if _is_undelivered(folder)]


def prune_runs() -> None:
    """Delete the folders of old runs, except those with results that are not yet delivered."""
    for folder in sorted(home().glob("runs/*"))[:-KEPT_RUNS]:
        with suppress(OSError):  # Another run was quicker, or another user owns it.
            if time.time() - folder.stat().st_mtime > KEPT_SECONDS and not _is_undelivered(folder):
                _delete(folder)


def prune_shards() -> None:
    """Delete all but the newest of the folders that an agent's unfinished shards have left."""
    for folder in sorted(home().glob("shards/*"))[:-KEPT_SHARDS]:
        _delete(folder)


@dataclass(frozen=True)
class Workspace:
    """A run, its job, and the places of its files on this machine."""

    info: RunInfo
    job: Job

    @classmethod
    def of(cls, info: RunInfo, job: Job) -> "Workspace":
        """Create the run's folder, and save the job there for ``open``."""
        workspace = cls(info, job)
        document = json.dumps(asdict(workspace), indent=2, default=datetime.isoformat)
        with writing(home()):
            make_home()
            workspace.logs.mkdir(parents=True, exist_ok=True)
            write_whole(workspace.folder / _RUN, document.encode())
        return workspace

    @classmethod
    def open(cls, run_id: str) -> "Workspace":
        """Return the local run with this id, or with this unique prefix, or the ``latest``."""
        known = sorted(path.parent.name for path in home().glob(f"runs/*/{_RUN}"))
        prefix = known[-1].rpartition("-")[0] if known and run_id == "latest" else run_id
        matches = [name for name in known if name.startswith(prefix)]
        runs = (read_record(home() / "runs" / name / _RUN, cls) for name in matches)
        if matches and run_id == "latest":  # Several runs may have begun in the last id's second.
            return max(runs, key=lambda each: each.info.started_at)
        if len(matches) != 1:
            offer = ", ".join((matches or known)[-5:]) or "none"
            problem = "several runs begin with" if matches else "there is no run"
            raise InputError(f'{problem} "{run_id}" in {home() / "runs"}; the latest are: {offer}')
        return next(runs)

    def with_store(self, store: str | None) -> "Workspace":
        return replace(self, job=replace(self.job, store=store or self.job.store))

    @property
    def folder(self) -> Path:
        if (attempt := self.job.attempt) == Attempt():
            return home() / "runs" / self.info.id
        # Keep shards out of runs/, or `benchgate publish` would store one as the whole run.
        name = f"{self.info.id}.{attempt.target}.{attempt.shard}-{attempt.number}"
        return home() / "shards" / name

    @property
    def journal(self) -> Path:
        return self.folder / _JOURNAL

    @property
    def verdicts(self) -> Path:
        """The file in which a comparison, which has no journal, saves its verdicts."""
        return self.folder / _VERDICTS

    @property
    def outcome(self) -> Path:
        """The file in which the flow ``bench`` says how the run ended."""
        return self.folder / "outcome.json"

    @property
    def staged(self) -> Path:
        """The folder whose files are uploaded to the store."""
        return self.folder / "attempt"

    @property
    def logs(self) -> Path:
        return self.staged / "logs"

    def log(self, *names: str) -> Path:
        return self.logs / (re.sub(r"[^\w.-]", "_", ".".join(names)) + ".log")

    def mark(self, state: State) -> None:
        """Record that the run has reached this state. One measured by agents has no folder here."""
        if self.folder.exists():
            with writing(self.folder):
                (self.folder / state).touch()

    def is_marked(self, state: State) -> bool:
        return (self.folder / state).exists()

    def forget(self) -> None:
        """Hide the run from ``open``, so that ``latest`` is the one before. Its logs stay."""
        (self.folder / _RUN).unlink()

    def claimed(self) -> AbstractContextManager[object]:
        """Lock the run, so that no other process measures, publishes or deletes it."""
        return _claim(self.folder)

    def require_room(self) -> None:
        """Raise if a disk that the run writes to is full, so that no case is blamed for it."""
        for folder in (self.folder, spool_folder(), Path(tempfile.gettempdir())):
            require_room(folder)


def _delete(folder: Path) -> None:
    """Delete a run's folder, unless it is in use or cannot be deleted."""
    with suppress(BenchgateError, OSError), _claim(folder):
        # Delete this file first, so that a half-deleted folder is never taken for a run.
        (folder / _RUN).unlink(missing_ok=True)
        shutil.rmtree(folder)


def _is_undelivered(folder: Path) -> bool:
    def has(name: str) -> bool:
        return (folder / name).exists()

    began = has(_RUN) and any(map(has, (_JOURNAL, _VERDICTS, "consolidated")))
    return began and not (has("published") and has("spooled"))


def _claim(folder: Path) -> AbstractContextManager[object]:
    # The lock is re-entrant in a process, so a stage may claim what its command has claimed.
    lock = filelock.FileLock(folder / "lock", blocking=False, is_singleton=True, thread_local=False)
    with writing(folder):
        try:
            return lock.acquire()
        except filelock.Timeout:
            raise StillGoingError(
                f"the run {folder.name} is still going in another process"
            ) from None
