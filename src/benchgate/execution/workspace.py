"""The local folder of a run: its journal, its logs, and what waits to be published."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import filelock
from pydantic import TypeAdapter, ValidationError

from benchgate.errors import InputError
from benchgate.records.job import Job
from benchgate.records.run import Attempt, RunInfo

State = Literal["consolidated", "published", "spooled"]

KEPT_SHARDS = 20


def home() -> Path:
    return Path(".benchgate").resolve()


def spool_folder() -> Path:
    return Path(os.environ.get("BENCHGATE_SPOOL") or home() / "scribe").resolve()


def new_run(suite_name: str, compares: bool) -> RunInfo:
    now = datetime.now(UTC)
    run_id = f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
    return RunInfo(run_id, suite_name, now, "pr" if compares else "run")


def prune_shards() -> None:
    """An agent's unfinished shards leave their logs, and cancelling one is routine."""
    for folder in sorted(home().glob("shards/*"))[:-KEPT_SHARDS]:
        shutil.rmtree(folder, ignore_errors=True)


@dataclass(frozen=True)
class Workspace:
    info: RunInfo
    job: Job

    @classmethod
    def create(cls, suite_name: str, job: Job) -> "Workspace":
        return cls.of(new_run(suite_name, job.sides is not None), job)

    @classmethod
    def of(cls, info: RunInfo, job: Job) -> "Workspace":
        workspace = cls(info, job)
        workspace.logs.mkdir(parents=True, exist_ok=True)
        (home() / ".gitignore").write_text("*\n")
        draft = workspace.folder / "run.draft"
        draft.write_bytes(TypeAdapter(cls).dump_json(workspace, indent=2))
        draft.replace(workspace.folder / "run.json")
        return workspace

    @classmethod
    def open(cls, run_id: str) -> "Workspace":
        """Take an id, a prefix that only one id has, or ``latest``."""
        known = cls._ids()
        if run_id == "latest":
            matches = sorted(known, key=lambda name: cls._read(name).info.started_at)[-1:]
        else:
            matches = [name for name in known if name.startswith(run_id)]
        if len(matches) != 1:
            offer = ", ".join((matches or known)[-5:]) or "none"
            problem = "several runs begin with" if matches else "there is no run"
            raise InputError(f'{problem} "{run_id}" in {home() / "runs"}; the latest are: {offer}')
        return cls._read(matches[0])

    @classmethod
    def unpublished(cls) -> list["Workspace"]:
        """The runs that were measured in full, but have not reached both a store and the spool."""
        return [
            cls._read(mark.parent.name)
            for mark in sorted(home().glob("runs/*/consolidated"))
            if not (mark.with_name("published").exists() and mark.with_name("spooled").exists())
        ]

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
        return self.folder / "journal.jsonl"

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
        (self.folder / state).touch()

    def forget(self) -> None:
        """Keep the logs, but let ``latest`` mean the run before this one."""
        (self.folder / "run.json").unlink()

    def is_marked(self, state: State) -> bool:
        return (self.folder / state).exists()

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep a second process from measuring the same run."""
        try:
            lock = filelock.FileLock(self.folder / "lock").acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"the run {self.info.id} is still going in another process") from None
        with lock:
            yield

    @staticmethod
    def _ids() -> list[str]:
        return sorted(path.parent.name for path in home().glob("runs/*/run.json"))

    @classmethod
    def _read(cls, run_id: str) -> "Workspace":
        path = home() / "runs" / run_id / "run.json"
        try:
            return TypeAdapter(cls).validate_json(path.read_bytes())
        except ValidationError:
            raise InputError(f"{path} is damaged; delete its folder") from None
