"""``benchgate backfill``."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from benchgate.cli import options
from benchgate.records.job import Job
from benchgate.records.run import Progress

if TYPE_CHECKING:
    from benchgate.flows.backfill import Visit


def backfill(
    base: Annotated[str, typer.Option(metavar="REF", help="The oldest commit to measure.")],
    suite: options.SuiteArgument = "smoke",
    head: Annotated[str, typer.Option(metavar="REF", help="The newest.")] = "HEAD",
    every: Annotated[
        int, typer.Option(min=1, metavar="N", help="Measure only every Nth commit, and head.")
    ] = 1,
    keywords: options.Keywords = None,
    ids: options.Ids = None,
    tokens: options.Tokens = None,
    python: options.Python = None,
    threshold: options.Threshold = None,
    budget: options.Budget = None,
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """Run today's benchmarks on old commits, into the history. Repeat it to resume."""
    from rich.console import Console

    from benchgate.flows import backfill as flow
    from benchgate.pipeline.backfilling import plan_backfill
    from benchgate.reports.progress import progress_display
    from benchgate.reports.text import command_line
    from benchgate.reports.units import counted
    from benchgate.store.location import open_store, store_option

    selection, opened = options.selection(keywords, ids, tokens), open_store(store)
    job = Job(suite, selection, python, opened.url, threshold=threshold, budget=budget)
    plan = plan_backfill(job, base, head, every)
    aside, visits = Console(stderr=True, highlight=False), []
    aside.out(
        f"Measuring {len(plan.commits):,} of {counted(plan.in_range, 'commit')}, oldest first. "
        "If this is stopped, the same command goes on from there."
    )
    with progress_display(aside) as show:

        def progress(commit: str) -> Progress:
            place = f"commit {plan.commits.index(commit) + 1} of {len(plan.commits)}"
            return lambda text, done, total: show(f"{place}: {text}", done, total)

        for visit in flow.backfill(plan, opened, progress):
            visits.append(visit)
            aside.out(_line(visit))
    measured = sum(visit.run_id is not None for visit in visits)
    if as_json:
        commits = [
            {"commit": v.commit, "run_id": v.run_id, "reason": str(v.error or "")} for v in visits
        ]
        typer.echo(json.dumps({"commits": commits}, indent=2))
    if not measured and (error := visits[-1].error):
        raise error
    where = ["--store", option] if (option := store_option(opened.url)) else []
    typer.echo(
        f"The history has {measured:,} of these {len(visits):,}. To see it:\n"
        f"  {command_line(['benchgate', 'history', '--changed', *where])}\n"
        f"  {command_line(['benchgate', 'report', *where])}",
        err=as_json,
    )


def _line(visit: "Visit") -> str:
    from benchgate.reports.summary import comparisons_outcome, with_ratios, worst_first
    from benchgate.reports.text import one_line

    found = worst_first((c for run in visit.paired for c in run.comparisons), gated=True)
    if visit.error:
        what = "not compared" if visit.run_id else "stepped over"
        text = f"{what}: {str(visit.error).splitlines()[0]}"
    elif found:
        changes = with_ratios([c for c in found if c.verdict in ("regressed", "improved")])
        text = comparisons_outcome(found).counts + (changes and f": {changes}")
    else:
        text = "measured" if visit.is_new else "done earlier"
    return one_line(f"{visit.commit[:12]}  {text}")
