"""From what the user asked for to a run with an id, and processes ready to measure it."""

import dataclasses
import math
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchgate.errors import BenchgateError, InputError
from benchgate.execution.checkouts.sides import find_interpreter, prepare_sides
from benchgate.execution.processes.supervisor import Supervisor
from benchgate.execution.workspace.folder import Workspace, new_run, prune_runs
from benchgate.pipeline.stopping import report_abort
from benchgate.records.job import Job
from benchgate.store.location import open_store
from benchgate.suite.loading import check_gates, load_suite


def resolve(job: Job) -> Workspace:
    """Check what can be checked at once, and make the job's paths absolute."""
    if job.pull_request and not os.environ.get("GITHUB_TOKEN"):
        raise InputError("commenting on a pull request needs a token in GITHUB_TOKEN")
    if job.sides and job.sides.head and Path(job.suite).suffix:
        # The file that counts is head's, which the working tree need not have.
        path = Path(job.suite).parent.resolve() / Path(job.suite).name
        suite, name = None, load_suite(path).name if path.exists() else path.stem
    else:
        suite = load_suite(job.suite)
        path, name = suite.path, suite.name
    info, job = new_run(name, job.sides is not None), dataclasses.replace(job, suite=str(path))
    with report_abort(Workspace(info, job)):
        _check(job)
        if suite:  # Before any build.
            check_gates(job.gate, suite.entries)
        python, store = find_interpreter(job.python), open_store(job.store).url
        prune_runs()
        return Workspace.of(info, dataclasses.replace(job, python=python, store=store))


def _check(job: Job) -> None:
    if not all(math.isfinite(number or 0) for number in (job.threshold, job.budget)):
        raise InputError("the threshold and the budget must be finite numbers")
    if job.sides and job.sides.base is None and job.sides.head:
        raise InputError("a head needs a base to be compared with")


def resume(run_id: str, suite: str | None, store: str | None) -> Workspace:
    workspace = Workspace.open(run_id)
    job = workspace.job
    if job.sides:
        advice = "store it with `benchgate publish`" if workspace.verdicts.exists() else "repeat it"
        raise InputError(f"{workspace.info.id} is a comparison, which cannot be resumed; {advice}")
    if suite is not None and str(load_suite(suite).path) != job.suite:
        raise InputError(f"{workspace.info.id} is a run of {job.suite}, not of {suite}")
    if store is None:
        return workspace
    with workspace.claimed():  # Recorded, since this attempt may be interrupted too.
        return Workspace.of(workspace.info, dataclasses.replace(job, store=open_store(store).url))


@contextmanager
def supervise(workspace: Workspace) -> Iterator[Supervisor]:
    """Check the code out, build it, and start the parents. None of them outlives the block."""
    job = workspace.job
    with workspace.claimed(), _blaming_a_full_disk(workspace):
        subjects = prepare_sides(workspace)
        suite = subjects["head"].suite
        assert suite is not None
        check_gates(job.gate, suite.entries)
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
def _blaming_a_full_disk(workspace: Workspace) -> Iterator[None]:
    """On one, a build, an import or the interpreter fails in words that blame something else."""
    try:
        yield
    except (OSError, BenchgateError):
        workspace.require_room()
        raise


@contextmanager
def supervise_unrecorded(job: Job) -> Iterator[Supervisor]:
    """For a command that stores nothing. Its logs are kept only if it fails."""
    workspace = resolve(job)
    workspace.forget()
    with supervise(workspace) as supervisor:
        yield supervisor
    shutil.rmtree(workspace.folder)
