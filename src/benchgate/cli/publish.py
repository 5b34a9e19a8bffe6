"""``benchgate publish``."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from benchgate.errors import BenchgateError, ExitCode, InputError

if TYPE_CHECKING:
    from benchgate.execution.workspace.folder import Workspace


def publish(
    run: Annotated[
        str | None, typer.Argument(help="A run's id; by default, all that wait.")
    ] = None,
    store: Annotated[
        str | None, typer.Option(help="Where to put them; by default, where each was to go.")
    ] = None,
) -> None:
    """Deliver the results and scribe entries that could not be delivered before."""
    from benchgate.execution.workspace.folder import StillGoingError, undelivered_runs
    from benchgate.pipeline.publishing import deliver_spool
    from benchgate.reports.text import visible

    problems: list[BenchgateError] = []
    waiting = [run] if run else undelivered_runs()
    for run_id in waiting:
        with _noting(problems):
            try:
                if workspace := _open(run_id, store):
                    _publish(workspace, bool(run or store), problems)
            except (StillGoingError, _UnfinishedError) as error:
                if run:
                    raise
                print(f"Left:    {error}")
    if not waiting:
        print("Results: none were waiting")
    with _noting(problems):
        print(f"Scribe:  {visible(deliver_spool(patient=True))}")
    for problem in problems:
        print(f"benchgate: {visible(str(problem))}", file=sys.stderr)
    raise typer.Exit(max((problem.exit_code for problem in problems), default=ExitCode.OK))


class _UnfinishedError(InputError):
    pass


def _open(run_id: str, store: str | None) -> "Workspace | None":
    """A deployed run has no folder here: it is merged from the store, and gives None."""
    from benchgate.execution.workspace.folder import Workspace
    from benchgate.reports.text import visible

    try:
        return Workspace.open(run_id).with_store(store)
    except InputError:
        from benchgate.fleet.collecting import merge_deployed

        if not (location := merge_deployed(run_id, store)):
            raise
        print(f"Results: {visible(location)}")
        return None


def _publish(workspace: "Workspace", even_if_stored: bool, problems: list[BenchgateError]) -> None:
    from benchgate.execution.workspace.journal import kept_verdicts
    from benchgate.pipeline import publishing
    from benchgate.reports.text import visible

    run_id = workspace.info.id
    with workspace.claimed():
        if not workspace.is_marked("consolidated"):
            if not workspace.job.sides:
                raise _UnfinishedError(
                    f"{run_id} did not finish; run `benchgate run --resume {run_id}`"
                )
            if not workspace.verdicts.exists():
                raise _UnfinishedError(f"{run_id} stopped before its verdicts; compare again")
            publishing.consolidate(workspace, kept_verdicts(workspace.verdicts))
        with _noting(problems):
            if even_if_stored or not workspace.is_marked("published"):
                print(f"Results: {visible(publishing.store_run(workspace))}")
        publishing.spool(workspace, publishing.staged_run(workspace))


@contextmanager
def _noting(problems: list[BenchgateError]) -> Iterator[None]:
    """One run or one destination that fails must not hold up the others."""
    try:
        yield
    except BenchgateError as error:
        problems.append(error)
