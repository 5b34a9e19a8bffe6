"""``benchgate export``."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from benchgate.cli import options
from benchgate.cli.output import write_file
from benchgate.errors import InputError, unknown
from benchgate.formats import EXPORTS, load_export
from benchgate.records.run import Run


def _json(run: Run) -> str:
    from benchgate.reports.json import run_json

    return json.dumps(run_json(run), indent=2) + "\n"


def _markdown(run: Run) -> str:
    from benchgate.reports.markdown import run_markdown

    return run_markdown(run, limit=None)


def _html(run: Run) -> str:
    from benchgate.reports.html import run_html

    return run_html(run)


FILE_FORMATS: dict[str, Callable[[Run], str]] = {
    **{name: load_export(name) for name in EXPORTS},
    "json": _json,
    "markdown": _markdown,
    "html": _html,
}
FORMATS = (*FILE_FORMATS, "rrperf")


def export(
    run: Annotated[str, typer.Argument(help="A run's id, a prefix of it, or `latest`.")],
    format: Annotated[
        str, typer.Option(help=f"{', '.join(FILE_FORMATS)}, or rrperf (a folder, which needs -o).")
    ] = "csv",
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="By default, standard output.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this target's part of the run.")
    ] = None,
    store: options.Store = None,
) -> None:
    """Write a stored run in another format."""
    from benchgate.kinds.command.exports.run_folder import run_folder
    from benchgate.reports.summary import by_target
    from benchgate.reports.text import visible
    from benchgate.store.location import open_store
    from benchgate.store.runs import read_run

    if (name := format.lower()) not in FORMATS:
        raise InputError(unknown("format", format, FORMATS))
    stored = read_run(opened := open_store(store), run)
    if target is not None:
        if target not in (targets := by_target(stored)):
            raise InputError(unknown("target", target, targets))
        stored = targets[target]
    if name not in FILE_FORMATS:
        if output is None or (output.exists() and (output.is_file() or any(output.iterdir()))):
            # An earlier run's files would be read as part of this one.
            raise InputError("an rrperf run is a folder; give a new or empty one with -o")
        for file, text in run_folder(stored, opened).items():
            write_file(output / file, text)
        return
    # A lone surrogate, as from a file name that is not UTF-8, has no encoding.
    content = FILE_FORMATS[name](stored).encode(errors="backslashreplace")
    if output:
        write_file(output, content.decode())
    elif sys.stdout.isatty():  # CSV keeps its text exactly, control codes included.
        sys.stdout.write(visible(content.decode()))
    else:
        sys.stdout.buffer.write(content)
