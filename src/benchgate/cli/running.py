"""What ``run`` and ``pr`` share: running the pipeline, and printing how it went."""

import contextlib
import json
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

import typer
from rich.console import Console

from benchgate.cli.output import complain, write_file
from benchgate.errors import InfrastructureError
from benchgate.execution.workspace.folder import Workspace
from benchgate.flows.bench import measure, publish
from benchgate.pipeline.commenting import find_head, outbox, report_abort
from benchgate.pipeline.outcome import RunOutcome
from benchgate.pipeline.publishing import staged_run
from benchgate.pipeline.rerun import rerun_command
from benchgate.records.run import Run, Shard
from benchgate.reports import terminal
from benchgate.reports.commands import accept_command
from benchgate.reports.json import run_json
from benchgate.reports.markdown import run_markdown
from benchgate.reports.progress import progress_display
from benchgate.reports.summary import failed_results
from benchgate.reports.text import visible
from benchgate.store.documents import try_store
from benchgate.store.location import open_store


def run_and_exit(
    workspace: Workspace, prefect: bool, as_json: bool, markdown: Path | None, html: Path | None
) -> NoReturn:
    """Measure and publish a resolved run, print the outcome, and exit with its code."""
    # With --json, standard output holds the one object and nothing else.
    console = Console(stderr=as_json)
    print(f"Run {workspace.info.id}", file=sys.stderr)
    job = workspace.job
    with (
        report_abort(job.pull_request, lambda: (workspace.info, find_head(job))),
        _saying_how_to_finish(workspace),
        workspace.claimed(),
    ):
        if workspace.is_marked("consolidated"):
            print("It had been measured in full; these are its results.", file=sys.stderr)
        else:
            _try_the_store(workspace)
        if prefect:
            from benchgate.cli.prefect import run_flow

            outcome = run_flow(workspace)
            terminal.print_run(console, outcome.run)
        else:
            outcome = _directly(workspace, console)
    terminal.print_explanations(console, outcome.run)
    if markdown:
        with outcome.noting_errors():
            write_file(markdown, run_markdown(outcome.run, stored=not outbox()))
    if html:
        from benchgate.reports.html import run_html

        with outcome.noting_errors():
            write_file(html, run_html(outcome.run, stored=not outbox()))
    console.print()
    _print_field(console, "Results", outcome.results or "not stored yet; run `benchgate publish`")
    _print_field(console, "Logs", workspace.logs)
    if outcome.scribe:
        _print_field(console, "Scribe", outcome.scribe)
    regressed = any(c.fails_gate for c in outcome.run.comparisons)
    if regressed and job.sides and job.sides.base and not outbox():
        _print_field(console, "Accept", accept_command(workspace.info.id, workspace.info.store))
    if failed := failed_results(outcome.run):
        ids = [result.case.id for result in failed]
        command = rerun_command(job, outcome.run, ids, prefect=prefect)
        terminal.print_failures(console, failed, command)
    for error in outcome.errors:
        complain(error)
    if as_json:
        typer.echo(json.dumps(run_json(outcome.run), indent=2))
    raise typer.Exit(outcome.exit_code)


@contextlib.contextmanager
def _saying_how_to_finish(workspace: Workspace) -> Iterator[None]:
    """If the block is interrupted or infrastructure fails, say which command finishes the run."""
    # Turn SIGTERM, with which CI cancels a job, into an exception.
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        if command := _finishing_command(workspace):
            print(f"\nTo finish it: {command}", file=sys.stderr)
        raise
    except InfrastructureError as error:
        if command := _finishing_command(workspace):
            raise InfrastructureError(f"{error}\nTo finish it: {command}") from error
        raise
    finally:
        signal.signal(signal.SIGTERM, before)


def _finishing_command(workspace: Workspace) -> str | None:
    if not workspace.job.sides:
        return f"benchgate run --resume {workspace.info.id}"
    return f"benchgate publish {workspace.info.id}" if workspace.verdicts.exists() else None


def _try_the_store(workspace: Workspace) -> None:
    """Warn now if the store cannot be written, so that the user can choose to start again."""
    try:
        try_store(open_store(workspace.job.store), workspace.info.id)
    except InfrastructureError as error:
        complain(error)
        print("Measuring anyway; `benchgate publish` can store the results later.", file=sys.stderr)


def _directly(workspace: Workspace, console: Console) -> RunOutcome:
    """Run the pipeline without Prefect, whose embedded server costs more than a small run."""
    if workspace.is_marked("consolidated"):
        terminal.print_run(console, run := staged_run(workspace))
        return publish(workspace, run)
    with contextlib.ExitStack() as display:

        def announce(shard: Shard) -> None:
            display.close()
            terminal.print_run(console, Run(workspace.info, (shard,)))

        progress = display.enter_context(progress_display(Console(stderr=True)))
        run = measure(workspace, progress, announce)
    return publish(workspace, run)


def _print_field(console: Console, title: str, what: object) -> None:
    console.out(f"{title + ':':<9}{visible(str(what))}", highlight=False)
