"""``benchgate publish``."""

from typing import Annotated

import typer

from benchgate.cli.output import complain
from benchgate.errors import BenchgateError, ExitCode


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
    from benchgate.flows.finishing import UnfinishedError, finish
    from benchgate.pipeline.publishing import deliver_spool
    from benchgate.reports.text import visible

    failed: list[BenchgateError] = []
    waiting = [run] if run else undelivered_runs()
    for run_id in waiting:
        try:
            outcome = finish(run_id, store, even_if_stored=bool(run or store))
        except BenchgateError as error:
            if not run and isinstance(error, StillGoingError | UnfinishedError):
                print(f"Left:    {error}")
            else:
                failed.append(error)
            continue
        failed += outcome.errors
        if outcome.results:
            print(f"Results: {visible(outcome.results)}")
    if not waiting:
        print("Results: none were waiting")
    try:
        print(f"Scribe:  {visible(deliver_spool(patient=True))}")
    except BenchgateError as error:
        failed.append(error)
    for failure in failed:
        complain(failure)
    raise typer.Exit(max((failure.exit_code for failure in failed), default=ExitCode.OK))
