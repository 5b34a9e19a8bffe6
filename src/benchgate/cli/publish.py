"""``benchgate publish``."""

import sys
from typing import Annotated

import typer

from benchgate.errors import BenchgateError, ExitCode, InputError


def publish(
    run: Annotated[
        str | None, typer.Argument(help="A run's id; by default, all that wait.")
    ] = None,
    store: Annotated[
        str | None, typer.Option(help="Where to put them; by default, where each was to go.")
    ] = None,
) -> None:
    """Deliver the results and scribe entries that could not be delivered before."""
    from benchgate.execution.workspace import Workspace
    from benchgate.pipeline import publishing
    from benchgate.reports.text import visible

    problems = []
    waiting = [Workspace.open(run)] if run else Workspace.unpublished()
    for workspace in waiting:
        if not workspace.is_marked("consolidated"):
            raise InputError(f"{workspace.info.id} did not finish; run it with --resume")
        try:
            publishing.upload(workspace.with_store(store))
            print(f"Results: {publishing.merge(workspace.with_store(store))}")
            publishing.spool(workspace, publishing.staged_run(workspace))
        except BenchgateError as error:
            problems.append(error)
    if not waiting:
        print("Results: none were waiting")
    try:
        print(f"Scribe:  {publishing.deliver_spool()}")
    except BenchgateError as error:
        problems.append(error)
    for problem in problems:
        print(f"benchgate: {visible(str(problem))}", file=sys.stderr)
    raise typer.Exit(max((problem.exit_code for problem in problems), default=ExitCode.OK))
