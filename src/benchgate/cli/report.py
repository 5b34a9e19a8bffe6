"""``benchgate report``."""

from pathlib import Path
from typing import Annotated

import typer

from benchgate.cli import options
from benchgate.cli.history import stop_if_unread
from benchgate.cli.output import write_file
from benchgate.errors import InputError


def report(
    store: options.Store = None,
    output: Annotated[
        Path, typer.Option("-o", "--output", file_okay=False, help="The site's folder.")
    ] = Path(".benchgate/site"),
) -> None:
    """Write the store's history as a site that opens with no server."""
    from benchgate.history.reading import read_history
    from benchgate.reports.history.site import site_files
    from benchgate.reports.text import visible
    from benchgate.store.location import open_store

    opened = open_store(store)
    history = read_history(opened)
    if not history.runs:
        stop_if_unread(history.unread)
        raise InputError(
            f"the store {opened.url} has nothing from `benchgate run` or a nightly run; "
            "check --store"
        )
    for path, content in site_files(history):
        write_file(output / path, content.decode())
    typer.echo(visible(f"Site: {(output / 'index.html').resolve()}"))
    stop_if_unread(history.unread)
