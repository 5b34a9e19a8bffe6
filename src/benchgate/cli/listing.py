"""``benchgate list``."""

import json

import typer

from benchgate.cli import options
from benchgate.records.job import Job


def list_cases(
    suite: options.SuiteArgument = "smoke",
    keywords: options.Keywords = None,
    ids: options.Ids = None,
    tokens: options.Tokens = None,
    python: options.Python = None,
    as_json: options.Json = False,
) -> None:
    """List a suite's cases, with their ids and tokens."""
    from benchgate.execution.trials.listing import list_suite
    from benchgate.pipeline.resolving import supervise_unrecorded
    from benchgate.reports.json import cases_json
    from benchgate.reports.text import one_line
    from benchgate.suite.selection import select

    job = Job(suite, options.selection(keywords, ids, tokens), python)
    with supervise_unrecorded(job) as supervisor:
        cases = select(list_suite(supervisor, "head", supervisor.suite), job.selection)
    if as_json:
        # A line a case: json's own indenting is four times slower.
        lines = ",\n  ".join(map(json.dumps, cases_json(cases)["cases"]))
        typer.echo(f'{{"cases": [\n  {lines}\n]}}')
    else:
        # Not through rich, which takes 6 s for 100,000 lines.
        typer.echo("\n".join(f"{one_line(case.id)}  {case.token}" for case in cases))
