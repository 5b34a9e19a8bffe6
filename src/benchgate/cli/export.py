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
from benchgate.formats import EXPORTS, load_export
from benchgate.records.run import Run

_FORMATS = f"{', '.join(EXPORTS)}, json, markdown, html, or rrperf (a folder, which needs -o)."


def export(
    run: Annotated[str, typer.Argument(help="A run's id, a prefix of it, or `latest`.")],
    format: Annotated[str, typer.Option(help=_FORMATS)] = "csv",
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="By default, standard output.")
    ] = None,
    store: options.Store = None,
) -> None:
    """Write a stored run in another format."""
    from benchgate.formats.rrperf import run_folder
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
    if name not in (names := [*EXPORTS, *reports, "rrperf"]):
        raise InputError(unknown("format", format, names))
    if name == "rrperf":
        if output is None or (output.exists() and (output.is_file() or any(output.iterdir()))):
            # An earlier run's files would be read as part of this one.
            raise InputError("an rrperf run is a folder; give a new or empty one with -o")
        for file, text in run_folder(read_run(opened := open_store(store), run), opened).items():
            write_file(output / file, text)
        return
    text = (reports.get(name) or load_export(name))(read_run(open_store(store), run))
    if output:
        write_file(output, text)
    else:
        sys.stdout.buffer.write(text.encode())
