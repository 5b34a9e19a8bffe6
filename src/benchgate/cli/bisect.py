"""``benchgate bisect``."""

import json
from typing import Annotated

import typer

from benchgate.cli import options
from benchgate.errors import ExitCode
from benchgate.records.job import Job


def bisect(
    base: Annotated[str, typer.Option(metavar="REF", help="A commit where the case is fast.")],
    suite: options.SuiteArgument = "smoke",
    head: Annotated[
        str, typer.Option(metavar="REF", help="A later one where it is slow.")
    ] = "HEAD",
    keywords: options.Keywords = None,
    ids: options.Ids = None,
    tokens: options.Tokens = None,
    metric: Annotated[
        str | None,
        typer.Option("--metric", metavar="METRIC", help="By default a gated one that regressed."),
    ] = None,
    python: options.Python = None,
    threshold: options.Threshold = None,
    budget: options.Budget = None,
    current_benchmarks: options.CurrentBenchmarks = False,
    as_json: options.Json = False,
) -> None:
    """Find the commit that made one case slower."""
    from rich.console import Console

    from benchgate.pipeline.bisecting import bisect_range
    from benchgate.reports.history.bisection import bisection_json, print_bisection, print_probe
    from benchgate.reports.progress import progress_display

    selection = options.selection(keywords, ids, tokens)
    job = Job(
        suite,
        selection,
        python,
        threshold=threshold,
        budget=budget,
        current_benchmarks=current_benchmarks,
    )
    aside = Console(stderr=True)
    with progress_display(aside) as progress:
        found = bisect_range(job, base, head, metric, progress, lambda p: print_probe(aside, p))
    if as_json:
        typer.echo(json.dumps(bisection_json(found), indent=2))
    else:
        print_bisection(Console(), found)
    if found.commit is None:
        failed = found.whole.verdict == "failed"
        raise typer.Exit(ExitCode.CASE_FAILED if failed else ExitCode.GATE_FAILED)
