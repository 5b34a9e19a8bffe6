"""``benchgate history``."""

import json
import re
from typing import Annotated

import typer

from benchgate.cli import options
from benchgate.errors import InputError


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
    from benchgate.reports.history import history_json, print_history
    from benchgate.store.filters import Filter
    from benchgate.store.index import update_index
    from benchgate.store.location import open_store

    opened = open_store(store)
    if index:
        update_index(opened)
    patterns = {}
    if keywords:
        with_params = any("=" in keyword or "(" in keyword for keyword in keywords)
        patterns["token" if with_params else "name"] = "|".join(map(re.escape, keywords))
    if ids:
        patterns["case_id"] = "|".join(f"^{re.escape(prefix.strip())}" for prefix in ids)
    among = {name: [value] for name, value in (("metric", metric), ("suite", suite)) if value}
    found = read_history(opened, Filter(among, patterns))
    # A detached run joins its branch only once it is read, so no column can select a branch.
    series = [own for own in found.series if branch in (None, own.line.branch)]
    if not series and (patterns or among or branch):
        raise InputError(
            f"no series in {opened.url} matches; `benchgate history` lists them all. Runs of "
            "`benchgate pr` and of uncommitted edits are in none"
        )
    series = [own for own in series if own.changes or not changed]
    if patterns or among or branch:
        shown = {own.id for own in series}
        found = replace(
            found, regressions=tuple(r for r in found.regressions if r.series_id in shown)
        )
    found = replace(found, series=tuple(series))
    if as_json:
        typer.echo(json.dumps(history_json(found)))
    else:
        print_history(Console(), found)
