"""``benchgate accept``."""

import os
from typing import Annotated

import typer

from benchgate.cli import options


def accept(
    run: options.RunArgument,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why the change is worth its cost.")],
    keywords: options.Keywords = None,
    ids: options.Ids = None,
    tokens: options.Tokens = None,
    store: options.Store = None,
) -> None:
    """Accept a run's regressions, in a file that is committed with the change."""
    from benchgate.pipeline.accepting import accept_regressions
    from benchgate.reports.commands import PLACEHOLDER_REASON
    from benchgate.reports.text import one_line
    from benchgate.store.location import open_store

    selection = options.selection(keywords, ids, tokens)
    path, added = accept_regressions(open_store(store), run, selection, reason)
    for entry in added:
        size = (
            f"{entry.ratio}×, up to {entry.limit}×" if entry.limit else f"up to {entry.limit_value}"
        )
        where = entry.target and f" on {entry.target}"
        typer.echo(one_line(f"Accepted {entry.case} {entry.metric}{where}: {size}"))
    shown = one_line(os.path.relpath(path))
    if added and reason == PLACEHOLDER_REASON:
        typer.echo(f'Replace "{reason}" in {shown} with your reason.')
    typer.echo(f"Commit {shown} with the change." if added else f"{shown} has them already.")
