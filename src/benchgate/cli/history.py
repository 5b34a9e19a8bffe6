"""``benchgate history`` and ``report``."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from benchgate.cli import options
from benchgate.cli.output import complain, write_file
from benchgate.errors import ExitCode, InputError


def history(
    keywords: options.Keywords = None,
    ids: options.Ids = None,
    metric: Annotated[
        str | None, typer.Option("--metric", metavar="METRIC", help="Only this metric.")
    ] = None,
    suite: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only the suite of this name.")
    ] = None,
    branch: Annotated[str | None, typer.Option(metavar="NAME", help="Only this branch.")] = None,
    changed: Annotated[bool, typer.Option("--changed", help="Only series that changed.")] = False,
    index: Annotated[
        bool, typer.Option("--index", help="First update the store's index, as a nightly run does.")
    ] = False,
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """Show each case's results over commits, and where they changed."""
    from dataclasses import replace

    from rich.console import Console

    from benchgate.history.reading import read_history
    from benchgate.reports.history.series import history_json, print_history
    from benchgate.store.filters import Filter
    from benchgate.store.index import update_index
    from benchgate.store.location import open_store

    opened = open_store(store)
    if index:
        update_index(opened)
    with_params = any("=" in keyword or "(" in keyword for keyword in keywords or ())
    containing = {"token" if with_params else "name": keywords} if keywords else {}
    beginning = {"case_id": [prefix.strip() for prefix in ids]} if ids else {}
    among = {name: [value] for name, value in (("metric", metric), ("suite", suite)) if value}
    found = read_history(opened, Filter(among, containing, beginning))
    narrowed = keywords or ids or among or branch
    # Filter by branch after reading: only then is a run of a detached HEAD given its branch.
    series = [own for own in found.series if branch in (None, own.suite_branch.branch)]
    if not series and narrowed:
        _stop_if_unread(found.unread)
        raise InputError(
            f"no series in {opened.url} matches; `benchgate history` lists them all. Runs of "
            "`benchgate pr` and of uncommitted edits are in none"
        )
    series = [own for own in series if own.changes or not changed]
    if narrowed:
        shown = {own.id for own in series}
        found = replace(
            found, regressions=tuple(r for r in found.regressions if r.series_id in shown)
        )
    found = replace(found, series=tuple(series))
    if as_json:
        typer.echo(json.dumps(history_json(found) | {"unread": found.unread}))
    else:
        print_history(Console(), found)
    _stop_if_unread(found.unread)


def _stop_if_unread(problems: Sequence[str]) -> None:
    """Name the files that could not be read, and exit with 4 if there are any."""
    for problem in problems:
        complain(f"left out of the history: {problem}")
    if problems:
        raise typer.Exit(ExitCode.INFRASTRUCTURE)


def report(
    store: options.Store = None,
    output: Annotated[
        Path, typer.Option("-o", "--output", file_okay=False, help="The site's folder.")
    ] = Path(".benchgate/site"),
) -> None:
    """Write the store's history as a site that opens with no server."""
    from benchgate.history.reading import read_history
    from benchgate.reports.history.series import HOW_TO_BEGIN
    from benchgate.reports.history.site import site_files
    from benchgate.reports.text import visible
    from benchgate.store.location import open_store

    opened = open_store(store)
    history = read_history(opened)
    if not history.runs:
        _stop_if_unread(history.unread)
        raise InputError(f"nothing was compared yet: {opened.url} has no run. {HOW_TO_BEGIN}")
    for path, content in site_files(history):
        write_file(output / path, content.decode())
    typer.echo(visible(f"Site: {(output / 'index.html').resolve()}"))
    _stop_if_unread(history.unread)
