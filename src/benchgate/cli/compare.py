"""``benchgate compare``: verdicts on two results that were measured apart."""

import json
import re
from pathlib import Path
from typing import Annotated

import typer

from benchgate.cli import options
from benchgate.cli.files import write_file
from benchgate.errors import InputError

_SIDE = "A run's id (or a prefix, or `latest`), or a pyperf JSON file."


def compare(
    base: Annotated[str, typer.Argument(help=_SIDE)],
    head: Annotated[str, typer.Argument(help=_SIDE)],
    store: options.Store = None,
    threshold: options.Threshold = None,
    strict: options.Strict = False,
    force: Annotated[
        bool, typer.Option("--force", help="Compare even if the hardware or the method differs.")
    ] = False,
    as_json: options.Json = False,
    markdown: options.Markdown = None,
) -> None:
    """Compare two stored runs, or two pyperf files."""
    from rich.console import Console

    from benchgate.analysis.gate import exit_code
    from benchgate.analysis.unpaired import BETWEEN_RUNS, compare_unpaired
    from benchgate.formats.pyperf import read_pyperf
    from benchgate.reports.json import comparisons_json
    from benchgate.reports.markdown import comparisons_markdown
    from benchgate.reports.terminal import print_comparisons
    from benchgate.store.location import open_store
    from benchgate.store.runs import read_run

    before, after = (
        read_pyperf(Path(side)) if _is_file(side) else read_run(open_store(store), side).shards
        for side in (base, head)
    )
    comparisons, warnings = compare_unpaired(
        before,
        after,
        threshold=threshold,
        between_runs=0.0 if _is_file(base) and _is_file(head) else BETWEEN_RUNS,
        force=force,
    )
    ours, theirs = (
        {r.case.id for shard in side for r in shard.results} for side in (before, after)
    )
    if ours.isdisjoint(theirs):
        raise InputError("the sides have no case in common, so there is nothing to compare")
    if as_json:
        typer.echo(json.dumps(comparisons_json(comparisons, warnings), indent=2))
    else:
        print_comparisons(Console(), comparisons, warnings)
    if markdown:
        write_file(markdown, comparisons_markdown(comparisons, warnings))
    results = [result for shard in after for result in shard.results]
    raise typer.Exit(exit_code(results, comparisons, strict))


def _is_file(side: str) -> bool:
    """What cannot be a run's id is a path, so that a mistyped one is reported as a missing file."""
    return not re.fullmatch(r"[A-Za-z0-9-]{0,255}", side) or Path(side).is_file()
