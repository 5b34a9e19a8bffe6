"""``benchgate run``."""

from typing import Annotated

import typer

from benchgate.cli import options
from benchgate.errors import InputError
from benchgate.records.job import Job


def run(
    suite: Annotated[
        str | None,
        typer.Argument(metavar="SUITE", help="A shipped suite (by default smoke), .py or YAML."),
    ] = None,
    keywords: options.Keywords = None,
    ids: options.Ids = None,
    tokens: options.Tokens = None,
    python: options.Python = None,
    rounds: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=10_000, help="Processes for each case.")
    ] = None,
    resume: Annotated[
        str | None,
        typer.Option(metavar="RUN", help="Finish an interrupted run: its id, or `latest`."),
    ] = None,
    store: options.Store = None,
    prefect: options.Prefect = False,
    as_json: options.Json = False,
    markdown: options.Markdown = None,
    html: options.Html = None,
) -> None:
    """Measure a suite, and store the results."""
    from benchgate.cli.running import run_and_exit
    from benchgate.execution.checkouts.sides import find_interpreter
    from benchgate.pipeline import resolving

    selection = options.selection(keywords, ids, tokens)
    if resume is None:
        workspace = resolving.resolve(Job(suite or "smoke", selection, python, store, rounds))
    else:
        workspace = resolving.resume(resume, suite, store)
        job = workspace.job
        if (
            ((keywords or ids or tokens) and selection != job.selection)
            or (python and find_interpreter(python) != job.python)
            or (rounds and rounds != job.rounds)
        ):
            raise InputError("a resumed run keeps its selection, interpreter and rounds")
    try:
        run_and_exit(workspace, prefect, as_json, markdown, html)
    except InputError:
        # Forget a run that measured nothing, so that `--resume latest` skips a mistyped command.
        if resume is None and not workspace.journal.exists():
            workspace.forget()
        raise
