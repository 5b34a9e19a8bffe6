"""``benchgate export``."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from benchgate.cli import options
from benchgate.cli.output import write_file
from benchgate.errors import InputError, unknown
from benchgate.plugins import Export, load_part, usable_kinds

_FOR_ANY_KIND = {
    "csv": Export("benchgate.formats.csv:export", names_targets=True),
    "oss-v3": Export("benchgate.formats.oss_v3:export", names_targets=True),
    "json": Export("benchgate.reports.json:export", names_targets=True),
    "markdown": Export("benchgate.reports.markdown:export", names_targets=True),
    "html": Export("benchgate.reports.html:run_html", names_targets=True),
    "speedscope": Export("benchgate.reports.flame:export", names_targets=True),
}


def formats() -> Iterator[tuple[str, Export]]:
    """Yield each format with its name. A kind is imported only when its turn comes."""
    yield from _FOR_ANY_KIND.items()
    for kind in usable_kinds():
        yield from kind.exports.items()


class ExportCommand(TyperCommand):
    """Lists the formats in its own help only, so that no other help has to import the kinds."""

    def get_help(self, ctx: Any) -> str:
        names = (n + " (a folder, which needs -o)" * each.is_folder for n, each in formats())
        self.epilog = f"Formats: {', '.join(names)}."
        return super().get_help(ctx)


def export(
    run: options.RunArgument,
    format: Annotated[str, typer.Option(help="One of the formats below.")] = "csv",
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="By default, standard output.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this target's part of the run.")
    ] = None,
    store: options.Store = None,
) -> None:
    """Write a stored run in another format."""
    from benchgate.reports.summary import by_target
    from benchgate.reports.text import visible
    from benchgate.store.location import open_store
    from benchgate.store.runs import read_run

    name = format.lower()
    if not (chosen := next((each for known, each in formats() if known.lower() == name), None)):
        raise InputError(unknown("format", format, dict(formats())))
    write = load_part(chosen.write, f'the format "{name}"')
    stored = read_run(opened := open_store(store), run)
    targets = by_target(stored)
    if target is not None:
        if target not in targets:
            raise InputError(unknown("target", target, targets))
        stored = targets[target]
    elif len(targets) > 1 and not chosen.names_targets:
        raise InputError(
            f"the run {stored.info.id} has the targets {', '.join(targets)}, and {name} would "
            "mix their numbers; choose one with --target"
        )
    if chosen.is_folder:
        # Refuse a folder that is in use: an earlier run's files would be read as part of this one.
        if output is None or (output.exists() and (output.is_file() or any(output.iterdir()))):
            raise InputError(f"a run in {name} format is a folder; give a new or empty one with -o")
        for file, text in write(stored, opened).items():
            write_file(output / file, text)
        return
    # Escape what cannot be encoded: a file name that is not UTF-8 leaves lone surrogates.
    content = write(stored).encode(errors="backslashreplace")
    if output:
        write_file(output, content.decode())
    elif sys.stdout.isatty():  # Spell out control codes, which CSV keeps as they are.
        sys.stdout.write(visible(content.decode()))
    else:
        sys.stdout.buffer.write(content)
