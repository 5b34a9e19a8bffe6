"""``benchgate publish``."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from benchgate.errors import BenchgateError, ExitCode, InputError

if TYPE_CHECKING:
    from benchgate.execution.workspace.folder import Workspace
    from benchgate.pipeline.outcome import RunOutcome


class _UnfinishedError(InputError):
    """The run stopped before it had results to publish."""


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
    from benchgate.pipeline.outcome import Problem
    from benchgate.pipeline.publishing import deliver_spool
    from benchgate.reports.text import visible

    problems: list[Problem] = []
    waiting = [run] if run else undelivered_runs()
    for run_id in waiting:
        try:
            outcome = _publish_run(run_id, store, even_if_stored=bool(run or store))
        except BenchgateError as error:
            if not run and isinstance(error, StillGoingError | _UnfinishedError):
                print(f"Left:    {error}")
            else:
                problems.append(Problem(str(error), error.exit_code))
            continue
        problems += outcome.problems
        if outcome.results:
            print(f"Results: {visible(outcome.results)}")
    if not waiting:
        print("Results: none were waiting")
    try:
        print(f"Scribe:  {visible(deliver_spool(patient=True))}")
    except BenchgateError as error:
        problems.append(Problem(str(error), error.exit_code))
    for problem in problems:
        print(f"benchgate: {visible(problem.message)}", file=sys.stderr)
    raise typer.Exit(max((problem.exit_code for problem in problems), default=ExitCode.OK))


def _publish_run(run_id: str, store_url: str | None, even_if_stored: bool) -> "RunOutcome":
    """Publish the local run of this id, or else the deployed run of this id in the store."""
    from benchgate.execution.workspace.folder import Workspace
    from benchgate.flows import bench
    from benchgate.pipeline.publishing import spool, staged_run

    try:
        workspace = Workspace.open(run_id).with_store(store_url)
    except InputError:
        if outcome := _publish_deployed(run_id, store_url):
            return outcome
        raise
    with workspace.claimed():
        if not workspace.is_marked("consolidated"):
            _consolidate_verdicts(workspace)
        return bench.publish(
            workspace,
            staged_run(workspace),
            to_store=even_if_stored or not workspace.is_marked("published"),
            to_github=False,
            to_scribe=spool,  # The entries of all the runs are sent together afterwards.
        )


def _consolidate_verdicts(workspace: "Workspace") -> None:
    """Consolidate a comparison that stopped after its verdicts; refuse any other stopped run."""
    from benchgate.execution.workspace.journal import kept_verdicts
    from benchgate.pipeline.publishing import consolidate

    run_id = workspace.info.id
    if not workspace.job.sides:
        raise _UnfinishedError(f"{run_id} did not finish; run `benchgate run --resume {run_id}`")
    if not workspace.verdicts.exists():
        raise _UnfinishedError(f"{run_id} stopped before its verdicts; compare again")
    consolidate(workspace, kept_verdicts(workspace.verdicts))


def _publish_deployed(run_id: str, store_url: str | None) -> "RunOutcome | None":
    """Store a run that agents uploaded, or return None if the store has no such run.

    GitHub and scribe are left to the control worker, which may have told them already.
    """
    from benchgate.execution.workspace.folder import Workspace
    from benchgate.fleet.collecting import collect_uploaded, merged_location
    from benchgate.fleet.orders import has_order, read_order
    from benchgate.flows import bench
    from benchgate.pipeline.outcome import RunOutcome
    from benchgate.records.job import Job
    from benchgate.records.run import Run
    from benchgate.store.location import open_store

    store = open_store(store_url)
    if not has_order(run_id, store):
        return None
    order = read_order(run_id, store)
    if location := merged_location(run_id, store):
        return RunOutcome(Run(order.info, ()), ExitCode.OK, location)
    workspace = Workspace(order.info, Job(store=store.url))
    return bench.publish(workspace, collect_uploaded(order, store), to_github=False, to_scribe=None)
