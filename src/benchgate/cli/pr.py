"""``benchgate pr``."""

from typing import Annotated

import typer

from benchgate.cli import options
from benchgate.errors import InputError
from benchgate.records.job import Job, Sides


def pr(
    suite: options.SuiteArgument = "smoke",
    base: Annotated[
        str | None, typer.Option(metavar="REF", help="Compare with the merge base of this ref.")
    ] = None,
    head: Annotated[
        str | None, typer.Option(metavar="REF", help="By default the working tree, with its edits.")
    ] = None,
    keywords: options.Keywords = None,
    ids: options.Ids = None,
    tokens: options.Tokens = None,
    python: options.Python = None,
    base_python: Annotated[str | None, typer.Option(help="Base's own interpreter.")] = None,
    head_python: Annotated[str | None, typer.Option(help="Head's own interpreter.")] = None,
    threshold: options.Threshold = None,
    budget: options.Budget = None,
    gate: Annotated[
        list[str] | None, typer.Option(metavar="METRIC", help="Gate this metric too.")
    ] = None,
    changed: Annotated[
        bool, typer.Option("--changed", help="Measure only the cases that run a changed file.")
    ] = False,
    strict: options.Strict = False,
    require_compared: Annotated[
        bool,
        typer.Option(
            "--require-compared", help="Fail if head removes or skips a case, or none is compared."
        ),
    ] = False,
    store: options.Store = None,
    prefect: options.Prefect = False,
    as_json: options.Json = False,
    markdown: options.Markdown = None,
    html: options.Html = None,
    github_pr: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Comment on this pull request, with GITHUB_TOKEN."),
    ] = None,
    current_benchmarks: options.CurrentBenchmarks = False,
) -> None:
    """Say whether head is slower than base."""
    from benchgate.cli.running import run_and_exit
    from benchgate.pipeline.resolving import resolve

    if base is None and (head or not (base_python or head_python)):
        raise InputError("say what to compare with: --base REF, or --base-python PATH")
    job = Job(
        suite,
        options.selection(keywords, ids, tokens),
        python,
        store,
        sides=Sides(base, head, base_python, head_python),
        threshold=threshold,
        budget=budget,
        gate=tuple(gate or ()),
        strict=strict,
        pull_request=github_pr,
        changed=changed,
        judged_by_base=True,
        require_compared=require_compared,
        current_benchmarks=current_benchmarks,
    )
    run_and_exit(resolve(job), prefect, as_json, markdown, html)
