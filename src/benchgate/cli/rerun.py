"""The command that measures some of a run's cases again, as they were measured."""

import shlex
from collections.abc import Iterable
from pathlib import Path

from benchgate.execution.subjects import find_interpreter, suite_argument
from benchgate.records.job import Job, Sides
from benchgate.records.result import Side
from benchgate.records.run import Run
from benchgate.store.location import open_store


def rerun_command(job: Job, run: Run, ids: Iterable[str], *, prefect: bool) -> str:
    options: list[tuple[str, object]] = [
        ("--python", job.python if job.python != find_interpreter(None) else None),
        ("--store", job.store if job.store != open_store(None).url else None),
    ]
    if job.sides:
        options += [*_sides(job.sides, run), ("--threshold", job.threshold)]
        options += [("--budget", job.budget), *(("--gate", name) for name in job.gate)]
    else:
        options.append(("--rounds", job.rounds))
    # A problem that was built from a token is not in the suite, so its id alone matches nothing.
    options += [("--token", token) for token in job.selection.tokens]
    options += [("--id", case_id) for case_id in ids]
    words = ["benchgate", "pr" if job.sides else "run", suite_argument(Path(job.suite))]
    words += [flag for flag, given in (("--strict", job.strict), ("--prefect", prefect)) if given]
    words += [word for flag, value in options if value is not None for word in (flag, str(value))]
    return shlex.join(words)


def _sides(sides: Sides, run: Run) -> list[tuple[str, str | None]]:
    """Commits rather than the refs that were typed, which move."""
    commits: dict[Side, str] = {
        side: environment.revision.commit[:12]
        for shard in run.shards
        for side, environment in shard.environments.items()
        if environment.revision
    }
    return [
        ("--base", sides.base and commits.get("base", sides.base)),
        ("--head", sides.head and commits.get("head", sides.head)),
        ("--base-python", sides.base_python),
        ("--head-python", sides.head_python),
    ]
