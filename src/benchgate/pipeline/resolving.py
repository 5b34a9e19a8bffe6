"""Turning a job into a run with an id, and starting the processes that measure it."""

import dataclasses
import math
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from benchgate.errors import BenchgateError, InputError
from benchgate.execution.checkouts.sides import (
    SideSetup,
    find_interpreter,
    prepare_sides,
    suite_argument,
    suite_repository,
)
from benchgate.execution.processes.supervisor import Supervisor
from benchgate.execution.workspace.folder import Workspace, new_run, prune_runs
from benchgate.pipeline.commenting import find_head, outbox, report_abort
from benchgate.records.job import Job
from benchgate.records.result import Side
from benchgate.records.suite import GATE_SETTINGS, Selection, Suite
from benchgate.store.location import open_store, store_option
from benchgate.suite import shorthand
from benchgate.suite.loading import check_gates, load_suite, suite_path


def resolve(job: Job) -> Workspace:
    """Check the job, make its paths absolute, and return the workspace of a new run."""
    if job.pull_request and not (os.environ.get("GITHUB_TOKEN") or outbox()):
        raise InputError("commenting on a pull request needs a token in GITHUB_TOKEN")
    path = suite_path(job.suite)
    if job.sides and job.sides.head and (path.suffix or shorthand.split(path)):
        # Do not require the suite file here: head's is used, and the working tree may lack it.
        known = shorthand.exists(path)
        suite, name = None, load_suite(job.suite).name if known else shorthand.default_name(path)
    else:
        suite = load_suite(job.suite)
        path, name = suite.path, suite.name
    info, job = new_run(name, job.sides is not None), dataclasses.replace(job, suite=str(path))
    with report_abort(job.pull_request, lambda: (info, find_head(job))):
        if not all(math.isfinite(number or 0) for number in (job.threshold, job.budget)):
            raise InputError("the threshold and the budget must be finite numbers")
        if job.sides and job.sides.base is None and job.sides.head:
            raise InputError("a head needs a base to be compared with")
        if suite:  # Refuse a mistyped metric now, before any build.
            check_gates(job.gate, suite.entries)
        python, store = find_interpreter(job.python), open_store(job.store).url
        info = dataclasses.replace(
            info,
            suite_argument=suite_argument(path, suite_repository(path)),
            filtered=job.selection != Selection(),
            store=store_option(store),
        )
        prune_runs()
        return Workspace.of(info, dataclasses.replace(job, python=python, store=store))


def resume(run_id: str, suite: str | None, store: str | None) -> Workspace:
    """Return the workspace of an interrupted run, changing its store if one is given."""
    workspace = Workspace.open(run_id)
    job = workspace.job
    if job.sides:
        advice = "store it with `benchgate publish`" if workspace.verdicts.exists() else "repeat it"
        raise InputError(f"{workspace.info.id} is a comparison, which cannot be resumed; {advice}")
    if suite is not None and str(load_suite(suite).path) != job.suite:
        raise InputError(f"{workspace.info.id} is a run of {job.suite}, not of {suite}")
    if store is None:
        return workspace
    with workspace.claimed():  # Save the new store, in case the run is interrupted again.
        return Workspace.of(workspace.info, dataclasses.replace(job, store=open_store(store).url))


@contextmanager
def supervise(workspace: Workspace) -> Iterator[Supervisor]:
    """Check out and build the sides; yield a supervisor whose processes end with the block."""
    with workspace.claimed():
        try:
            sides = prepare_sides(workspace)
            with Supervisor(workspace, _suite_for(workspace.job, sides), sides) as supervisor:
                yield supervisor
        except (OSError, BenchgateError):
            workspace.require_room()  # Name a full disk; the error would blame something else.
            raise


def _suite_for(job: Job, sides: dict[Side, SideSetup]) -> Suite:
    """Return head's suite, with the settings that base's suite or the job overrides."""
    suite = sides["head"].suite
    assert suite is not None
    check_gates(job.gate, suite.entries)
    if job.judged_by_base and (base := sides["base"].suite):
        suite = dataclasses.replace(suite, **{name: getattr(base, name) for name in GATE_SETTINGS})
    return dataclasses.replace(
        suite,
        rounds=job.rounds or suite.rounds,
        threshold=job.threshold or suite.threshold,
        budget=suite.budget if job.budget is None else job.budget,
        gated_metrics=(*suite.gated_metrics, *job.gate),
        require_compared=suite.require_compared or job.require_compared,
    )


@contextmanager
def supervise_unrecorded(job: Job) -> Iterator[Supervisor]:
    """Resolve and supervise a job that stores nothing. Its logs are kept only if it fails."""
    workspace = resolve(job)
    workspace.forget()
    with supervise(workspace) as supervisor:
        yield supervisor
    shutil.rmtree(workspace.folder)
