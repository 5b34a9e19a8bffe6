"""``benchgate compare``: verdicts on two results that were measured apart."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from benchgate.cli import options
from benchgate.cli.output import write_file
from benchgate.errors import InputError
from benchgate.records.run import Shard

_SIDE = "A run's id (or a prefix, or `latest`), a pyperf JSON file, or an rrperf run folder."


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
    """Compare two stored runs, two pyperf files, or two rrperf run folders."""
    from rich.console import Console

    from benchgate.analysis.gate import exit_code
    from benchgate.analysis.unpaired import BETWEEN_RUNS, compare_unpaired, have_a_case_in_common
    from benchgate.formats.pyperf import read_pyperf
    from benchgate.kinds.command.exports.run_folder import read_run_folder
    from benchgate.reports.json import comparisons_json
    from benchgate.reports.markdown import comparisons_markdown
    from benchgate.reports.terminal import print_comparisons
    from benchgate.store.location import open_store
    from benchgate.store.runs import read_run

    def read(side: str) -> Sequence[Shard]:
        if not _is_path(side):
            return read_run(open_store(store), side).shards
        return (read_run_folder if os.path.isdir(side) else read_pyperf)(Path(side))  # noqa: PTH112

    before, after = read(base), read(head)
    if not have_a_case_in_common(before, after):
        raise InputError("the sides have no case in common, so there is nothing to compare")
    pyperf = all(_is_path(side) and not os.path.isdir(side) for side in (base, head))  # noqa: PTH112
    comparisons, warnings = compare_unpaired(
        before,
        after,
        threshold=threshold,
        between_runs=0.0 if pyperf else BETWEEN_RUNS,
        force=force,
    )
    for side, shards in ((base, before), (head, after)):
        if _is_path(side):
            warnings += [warning for shard in shards for warning in shard.warnings]
    if as_json:
        typer.echo(json.dumps(comparisons_json(comparisons, warnings), indent=2))
    else:
        print_comparisons(Console(), comparisons, warnings)
    if markdown:
        write_file(markdown, comparisons_markdown(comparisons, warnings))
    results = [result for shard in after for result in shard.results]
    raise typer.Exit(exit_code(results, comparisons, strict))


def _is_path(side: str) -> bool:
    """What cannot be a run's id is a path, so that a mistyped one is reported as a missing file."""
    from benchgate.kinds.command.exports.run_folder import is_run_folder

    if not re.fullmatch(r"[A-Za-z0-9-]{0,255}", side):
        return True
    return Path(side).is_file() or (bool(side) and is_run_folder(Path(side)))
