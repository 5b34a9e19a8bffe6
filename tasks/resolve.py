"""The first and the last task of a run: what was asked for, and how it ended."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from prefect import State, get_run_logger
from prefect.states import Completed, Failed

from benchgate.errors import ExitCode
from benchgate.execution.workspace.folder import Workspace
from benchgate.pipeline import resolving
from benchgate.pipeline.outcome import RunOutcome
from benchgate.records.job import Job
from benchgate.reports.summary import run_outcome
from benchgate.tasks.stage import stage

_prepared: ContextVar[tuple[Workspace, list[RunOutcome]] | None] = ContextVar(
    "prepared", default=None
)


@contextmanager
def prepared(workspace: Workspace) -> Iterator[list[RunOutcome]]:
    """Have the flow carry out this run, and collect its ending.

    The store and the interpreter come this way, not as parameters: whoever may start a flow run
    must not thereby choose what program runs, or where results go.
    """
    endings: list[RunOutcome] = []
    token = _prepared.set((workspace, endings))
    try:
        yield endings
    finally:
        _prepared.reset(token)


@stage()
def resolve(job: Job) -> Workspace:
    given = _prepared.get()
    workspace = given[0] if given else resolving.resolve(job)
    get_run_logger().info("Run %s of the suite %s", workspace.info.id, workspace.info.suite)
    return workspace


def open_run(run_id: str) -> Workspace:
    given = _prepared.get()
    return given[0] if given else Workspace.open(run_id)


def conclude(ending: RunOutcome) -> State[Any]:
    """Fail the flow run whenever the command would exit with an error."""
    if given := _prepared.get():
        given[1].append(ending)
    message = "\n".join([f"{ending.run.info.id}: {run_outcome(ending.run)}", *ending.problems])
    if ending.exit_code == ExitCode.OK:
        return Completed(message=message, data=ending.run.info.id)
    return Failed(message=message)
