"""``benchgate rename``."""

from typing import Annotated

import typer

from benchgate.cli import options
from benchgate.errors import InputError


def rename(
    old: Annotated[str, typer.Argument(help="A case's name, or any part of its token.")],
    new: Annotated[str, typer.Argument(help="What that is now.")],
    branch: Annotated[bool, typer.Option("--branch", help="They are names of a branch.")] = False,
    store: options.Store = None,
) -> None:
    """Let a renamed case or branch keep its history."""
    from benchgate.pipeline.renaming import rename_branch, rename_cases
    from benchgate.reports.text import one_line
    from benchgate.store.location import open_store

    old, new = old.strip(), new.strip()
    if not (old and new) or old == new:
        raise InputError("give the old name and then the new one")
    if branch:
        rename_branch(open_store(store), old, new)
    for before, after in [(old, new)] if branch else rename_cases(open_store(store), old, new):
        typer.echo(one_line(f"{before} goes on as {after}"))
