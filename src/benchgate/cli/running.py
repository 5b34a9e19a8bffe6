"""Carrying a run out from the terminal, and saying how it went."""

import contextlib
import json
import signal
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import typer
from rich.console import Console

from benchgate.cli.files import write_file
from benchgate.errors import InfrastructureError
from benchgate.execution.workspace.folder import Workspace
from benchgate.pipeline import direct
from benchgate.pipeline.outcome import RunOutcome
from benchgate.pipeline.rerun import rerun_command
from benchgate.pipeline.stopping import report_abort
from benchgate.records.run import Run, Shard
from benchgate.reports import terminal
from benchgate.reports.json import run_json
from benchgate.reports.markdown import run_markdown
from benchgate.reports.progress import progress_display
from benchgate.reports.summary import failed_results
from benchgate.reports.text import visible
from benchgate.store.location import open_store
from benchgate.store.stamp import try_store


@dataclass(frozen=True)
class Outputs:
    as_json: bool
    markdown: Path | None
    html: Path | None


def carry_out(workspace: Workspace, prefect: bool, outputs: Outputs) -> NoReturn:
    # With --json, standard output holds the one object and nothing else.
    console = Console(stderr=outputs.as_json)
    print(f"Run {workspace.info.id}", file=sys.stderr)
    with report_abort(workspace), _saying_how_to_finish(workspace), workspace.claimed():
        if workspace.is_marked("consolidated"):
            print("It had been measured in full; these are its results.", file=sys.stderr)
        else:
            _try_the_store(workspace)
        ending = (_through_prefect if prefect else _directly)(workspace, console)
    terminal.print_explanations(console, ending.run)
    _write_reports(ending, outputs)
    console.print()
    _say(console, "Results", ending.results or "not stored yet; run `benchgate publish`")
    _say(console, "Logs", workspace.logs)
    if ending.scribe:
        _say(console, "Scribe", ending.scribe)
    if failed := failed_results(ending.run):
        ids = [result.case.id for result in failed]
        command = rerun_command(workspace.job, ending.run, ids, prefect=prefect)
        terminal.print_failures(console, failed, command)
    for problem in ending.problems:
        print(f"benchgate: {visible(problem)}", file=sys.stderr)
    if outputs.as_json:
        typer.echo(json.dumps(run_json(ending.run), indent=2))
    raise typer.Exit(ending.exit_code)


@contextlib.contextmanager
def _saying_how_to_finish(workspace: Workspace) -> Iterator[None]:
    # A CI job is cancelled with SIGTERM, which would otherwise end us without a word.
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
    """The verdict is worth having without a store, but whoever watches may rather start again."""
    try:
        try_store(open_store(workspace.job.store), workspace.info.id)
    except InfrastructureError as error:
        print(f"benchgate: {visible(str(error))}", file=sys.stderr)
        print("Measuring anyway; `benchgate publish` can store the results later.", file=sys.stderr)


def _directly(workspace: Workspace, console: Console) -> RunOutcome:
    with contextlib.ExitStack() as display:

        def announce(shard: Shard) -> None:
            display.close()
            terminal.print_run(console, Run(workspace.info, (shard,)))

        if workspace.is_marked("consolidated"):
            from benchgate.pipeline.publishing import staged_run

            announce(shard := staged_run(workspace).shards[0])
        else:
            progress = display.enter_context(progress_display(Console(stderr=True)))
            shard = direct.measure(workspace, progress, announce)
    return direct.publish(workspace, shard)


def _through_prefect(workspace: Workspace, console: Console) -> RunOutcome:
    from benchgate.cli.prefect import run_flow

    ending = run_flow(workspace)
    terminal.print_run(console, ending.run)
    return ending


def _write_reports(ending: RunOutcome, outputs: Outputs) -> None:
    if markdown := outputs.markdown:
        ending.try_step(lambda: write_file(markdown, run_markdown(ending.run)))
    if html := outputs.html:
        from benchgate.reports.html import run_html

        ending.try_step(lambda: write_file(html, run_html(ending.run)))


def _say(console: Console, title: str, what: object) -> None:
    console.out(f"{title + ':':<9}{visible(str(what))}", highlight=False)
