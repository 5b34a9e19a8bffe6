"""``benchgate compare``: verdicts on two results that were measured apart."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

from benchgate.cli import options
from benchgate.cli.output import write_file
from benchgate.errors import InputError
from benchgate.plugins import RunFolder, load_part, usable_kinds
from benchgate.records.run import Shard

_SIDE = "A run's id (or a prefix, or `latest`), a JSON file of results, or a run folder."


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
    """Compare two stored runs, two files of pyperf or Google Benchmark, or two run folders."""
    from rich.console import Console

    from benchgate.analysis.gate import exit_code
    from benchgate.analysis.unpaired import BETWEEN_RUNS, compare_unpaired, have_a_case_in_common
    from benchgate.reports.json import comparisons_json
    from benchgate.reports.markdown import comparisons_markdown
    from benchgate.reports.terminal import print_comparisons

    before, after = _read(base, store), _read(head, store)
    if not have_a_case_in_common(before, after):
        raise InputError("the sides have no case in common, so there is nothing to compare")
    pyperf = all(map(_is_pyperf, (base, head)))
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


def _read(side: str, store: str | None) -> Sequence[Shard]:
    from benchgate.formats.pyperf import read_pyperf
    from benchgate.store.location import open_store
    from benchgate.store.runs import read_run

    if not _is_path(side):
        return read_run(open_store(store), side).shards
    if _is_pyperf(side):
        return read_pyperf(Path(side))
    # If no reader knows the folder, the first one's error says what it should hold.
    reader = _reader_of(Path(side)) or next(_readers())
    shards: Sequence[Shard] = load_part(reader.read, f"the reader of {side}")(Path(side))
    return shards


def _is_path(side: str) -> bool:
    """Return whether a side names a file or folder, and not a stored run.

    Anything that cannot be a run's id is a path, so a mistyped path is reported as missing.
    """
    if not re.fullmatch(r"[A-Za-z0-9-]{0,255}", side):
        return True
    return Path(side).is_file() or bool(side and Path(side).is_dir() and _reader_of(Path(side)))


def _is_pyperf(side: str) -> bool:
    return _is_path(side) and not os.path.isdir(side) and not _reader_of(Path(side))  # noqa: PTH112


def _reader_of(path: Path) -> RunFolder | None:
    """Return the first kind's reader that recognises the file, or a file in the folder."""
    inside = [*path.glob("[!.]*")] if os.path.isdir(path) else []  # noqa: PTH112
    for reader in _readers():
        has_suffix = any(file.suffix.lower() in reader.suffixes for file in inside)
        if has_suffix or any(map(reader.recognises, inside or [path])):
            return reader
    return None


def _readers() -> Iterator[RunFolder]:
    return (kind.run_folder for kind in usable_kinds() if kind.run_folder)
