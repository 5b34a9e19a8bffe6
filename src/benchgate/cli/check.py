"""``benchgate check``."""

import os
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from benchgate.cli.output import write_file
from benchgate.errors import ExitCode
from benchgate.records.expectation import Check


def check(
    expected: Annotated[Path, typer.Argument(help="Rows of name,metric,value,margin.")],
    results: Annotated[Path, typer.Argument(help="Rows of name,metric,value.")],
    refreshed: Annotated[
        Path | None, typer.Argument(help="Where to write EXPECTED with the values that moved.")
    ] = None,
) -> None:
    """Check counts against expected values and their noise margins."""
    from benchgate.analysis.expectations import check_all, refresh, spelled_as
    from benchgate.pipeline.publishing import deliver_spool
    from benchgate.reports.text import one_line
    from benchgate.scribe.checks import SIGNPOST, signpost
    from benchgate.scribe.logger import github_fields, make_scribe_logger
    from benchgate.suite.expectations import read_counts, read_gate

    file, counts = read_gate(expected), read_counts(results)
    rows = spelled_as(counts, file.expectations)
    checks = check_all(rows, counts)
    for each in checks:
        typer.echo(one_line(f"{each.finding}: {each.name} {each.metric}: {_figures(each)}"))
    findings = Counter(each.finding for each in checks)
    print("\n" + ", ".join(f"{n} {name}" for name, n in findings.items()))
    if refreshed:
        write_file(refreshed, file.text_with(refresh(rows, counts)))
    is_accepted = refreshed and refreshed.resolve() == expected.resolve()
    if (findings["REGRESSION"] or findings["WIN"]) and not is_accepted:
        source = refreshed or "the file that a third argument names"
        print(f"To accept these counts, copy {source} over {expected}")

    log = make_scribe_logger(SIGNPOST.name, SIGNPOST.source)
    for each in checks:
        log(**signpost(each, github_fields(os.environ).get("github_job")))
    print(f"Scribe: {deliver_spool()}")
    raise typer.Exit(ExitCode.GATE_FAILED if any(c.failed for c in checks) else ExitCode.OK)


def _figures(check: Check) -> str:
    if check.expected is None or check.margin is None:
        return f"{check.actual} has no expected value"
    band = f"{check.expected} ±{100 * check.margin:g}%"
    if check.actual is None:
        return f"expected {band}"
    change = "" if check.change is None else f" ({check.change:+.2%})"
    return f"{check.actual}{change}, expected {band}"
