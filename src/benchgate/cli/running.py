"""Carrying a run out from the terminal, and saying how it went."""

import contextlib
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import typer
from rich.console import Console

from benchgate.cli.files import write_file
from benchgate.cli.rerun import rerun_command
from benchgate.execution.workspace import Workspace
from benchgate.pipeline import direct
from benchgate.pipeline.ending import Ending
from benchgate.records.run import Run, Shard
from benchgate.reports import terminal
from benchgate.reports.json import run_json
from benchgate.reports.markdown import run_markdown
from benchgate.reports.progress import progress_display
from benchgate.reports.summary import failed_results
from benchgate.reports.text import visible


@dataclass(frozen=True)
class Outputs:
    as_json: bool
    markdown: Path | None
    html: Path | None


def carry_out(workspace: Workspace, prefect: bool, outputs: Outputs) -> NoReturn:
    # With --json, standard output holds the one object and nothing else.
    console = Console(stderr=outputs.as_json)
    print(f"Run {workspace.info.id}", file=sys.stderr)
    try:
        ending = (_through_prefect if prefect else _directly)(workspace, console)
    except KeyboardInterrupt:
        if not workspace.job.sides:
            print(f"\nTo finish it: benchgate run --resume {workspace.info.id}", file=sys.stderr)
        raise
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


def _directly(workspace: Workspace, console: Console) -> Ending:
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


def _through_prefect(workspace: Workspace, console: Console) -> Ending:
    from benchgate.cli.prefect import run_flow

    ending = run_flow(workspace)
    terminal.print_run(console, ending.run)
    return ending


def _write_reports(ending: Ending, outputs: Outputs) -> None:
    if markdown := outputs.markdown:
        ending.attempt(lambda: write_file(markdown, run_markdown(ending.run)))
    if html := outputs.html:
        from benchgate.reports.html import run_html

        ending.attempt(lambda: write_file(html, run_html(ending.run)))


def _say(console: Console, title: str, what: object) -> None:
    console.out(f"{title + ':':<9}{visible(str(what))}", highlight=False)
