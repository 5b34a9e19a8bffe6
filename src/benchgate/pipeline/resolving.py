"""From what the user asked for to a run with an id, and processes ready to measure it."""

import dataclasses
import math
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchgate.errors import InputError
from benchgate.execution.subjects import find_interpreter, prepare_subjects
from benchgate.execution.supervisor import Supervisor
from benchgate.execution.workspace import Workspace
from benchgate.records.job import Job
from benchgate.records.metric import METRICS
from benchgate.store.location import open_store
from benchgate.suite.loading import load_suite
from benchgate.suite.suggestion import unknown


def resolve(job: Job) -> Workspace:
    """Check what can be checked at once, and make the job's paths absolute."""
    if not all(math.isfinite(number or 0) for number in (job.threshold, job.budget)):
        raise InputError("the threshold and the budget must be finite numbers")
    if job.sides and job.sides.base is None and job.sides.head:
        raise InputError("a head needs a base to be compared with")
    for name in job.gate:
        if name not in METRICS:
            raise InputError(unknown("metric", name, METRICS))
    if job.pull_request and not os.environ.get("GITHUB_TOKEN"):
        raise InputError("commenting on a pull request needs a token in GITHUB_TOKEN")
    if job.sides and job.sides.head and Path(job.suite).suffix:
        # The file that counts is head's, which the working tree need not have.
        path = Path(job.suite).parent.resolve() / Path(job.suite).name
    else:
        path = load_suite(job.suite).path
    job = dataclasses.replace(
        job, suite=str(path), python=find_interpreter(job.python), store=open_store(job.store).url
    )
    return Workspace.create(load_suite(path).name if path.exists() else path.stem, job)


def resume(run_id: str, suite: str | None, store: str | None) -> Workspace:
    workspace = Workspace.open(run_id)
    job = workspace.job
    if job.sides:
        raise InputError(f"{workspace.info.id} is a comparison, which cannot be resumed")
    if suite is not None and str(load_suite(suite).path) != job.suite:
        raise InputError(f"{workspace.info.id} is a run of {job.suite}, not of {suite}")
    return workspace.with_store(store and open_store(store).url)


@contextmanager
def supervise(workspace: Workspace) -> Iterator[Supervisor]:
    """Check the code out, build it, and start the parents. None of them outlives the block."""
    job = workspace.job
    with workspace.claimed():
        subjects = prepare_subjects(workspace)
        suite = subjects["head"].suite
        assert suite is not None
        if job.judged_by_base and (base := subjects["base"].suite):
            suite = dataclasses.replace(
                suite,
                threshold=base.threshold,
                count_threshold=base.count_threshold,
                gated_metrics=base.gated_metrics,
                budget=base.budget,
            )
        suite = dataclasses.replace(
            suite,
            rounds=job.rounds or suite.rounds,
            threshold=job.threshold or suite.threshold,
            budget=suite.budget if job.budget is None else job.budget,
            gated_metrics=(*suite.gated_metrics, *job.gate),
        )
        with Supervisor(workspace, suite, subjects) as supervisor:
            yield supervisor


@contextmanager
def supervise_unrecorded(job: Job) -> Iterator[Supervisor]:
    """For a command that stores nothing. Its logs are kept only if it fails."""
    workspace = resolve(job)
    workspace.forget()
    with supervise(workspace) as supervisor:
        yield supervisor
    shutil.rmtree(workspace.folder)
