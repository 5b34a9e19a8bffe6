"""``benchgate doctor``."""

import json

import typer

from benchgate.cli import options
from benchgate.errors import ExitCode
from benchgate.records.job import Job, Sides


def doctor(
    suite: options.SuiteArgument = "smoke",
    keywords: options.Keywords = None,
    ids: options.Ids = None,
    tokens: options.Tokens = None,
    python: options.Python = None,
    threshold: options.Threshold = None,
    budget: options.Budget = None,
    as_json: options.Json = False,
) -> None:
    """Compare the code with itself, to see how small a change this machine can detect."""
    from rich.console import Console

    from benchgate.environment.noise import noise_sources
    from benchgate.pipeline.doctor import measure_noise
    from benchgate.pipeline.expanding import capture
    from benchgate.pipeline.resolving import supervise_unrecorded
    from benchgate.reports.json import noise_json
    from benchgate.reports.progress import progress_display
    from benchgate.reports.terminal import print_noise

    selection = options.selection(keywords, ids, tokens)
    job = Job(suite, selection, python, sides=Sides(), threshold=threshold, budget=budget)
    with (
        supervise_unrecorded(job) as supervisor,
        progress_display(Console(stderr=True)) as progress,
    ):
        environments = capture(supervisor)
        rows = measure_noise(supervisor, environments, progress)
    sources = noise_sources(environments["head"])
    if as_json:
        typer.echo(json.dumps(noise_json(rows, sources), indent=2))
    else:
        print_noise(Console(), rows, sources)
    if any(row.verdict == "failed" for row in rows):
        raise typer.Exit(ExitCode.CASE_FAILED)
