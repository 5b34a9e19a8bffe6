"""``benchgate export``."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from benchgate.cli import options
from benchgate.cli.files import write_file
from benchgate.errors import InputError
from benchgate.records.run import Run


def export(
    run: Annotated[str, typer.Argument(help="A run's id, a prefix of it, or `latest`.")],
    format: Annotated[str, typer.Option(help="csv, json, markdown or html.")] = "csv",
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="By default, standard output.")
    ] = None,
    store: options.Store = None,
) -> None:
    """Write a stored run in another format."""
    from benchgate.formats import EXPORTS, load_export
    from benchgate.reports.html import run_html
    from benchgate.reports.json import run_json
    from benchgate.reports.markdown import run_markdown
    from benchgate.store.location import open_store
    from benchgate.store.runs import read_run
    from benchgate.suite.suggestion import unknown

    reports: dict[str, Callable[[Run], str]] = {
        "json": lambda stored: json.dumps(run_json(stored), indent=2) + "\n",
        "markdown": run_markdown,
        "html": run_html,
    }
    name = format.lower()
    if name not in (names := [*EXPORTS, *reports]):
        raise InputError(unknown("format", format, names))
    text = (reports.get(name) or load_export(name))(read_run(open_store(store), run))
    if output:
        write_file(output, text)
    else:
        sys.stdout.buffer.write(text.encode())
