"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from benchgate.records.suite import Selection

SuiteArgument = Annotated[
    str,
    typer.Argument(
        metavar="SUITE",
        help="A shipped suite's name, a .py or YAML file, or KIND:PATH, as in pytest:benchmarks.",
    ),
]
RunArgument = Annotated[
    str, typer.Argument(metavar="RUN", help="A run's id, a prefix of it, or `latest`.")
]
Keywords = Annotated[
    list[str] | None, typer.Option("-k", metavar="TEXT", help="Cases whose name contains this.")
]
Ids = Annotated[
    list[str] | None, typer.Option("--id", metavar="PREFIX", help="Cases whose id begins so.")
]
Tokens = Annotated[
    list[str] | None,
    typer.Option("--token", metavar="TOKEN", help="One case, as `benchgate list` prints it."),
]
Python = Annotated[
    str | None,
    typer.Option(
        "--python", metavar="PATH", help="The interpreter under test; by default this one."
    ),
]
Store = Annotated[
    str | None,
    typer.Option(
        "--store",
        metavar="STORE",
        help="A folder or s3://bucket/prefix; else BENCHGATE_STORE or .benchgate/store.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of a table.")]
Strict = Annotated[bool, typer.Option("--strict", help="Fail on an inconclusive verdict too.")]
Threshold = Annotated[
    float | None,
    typer.Option(
        "--threshold", min=0.0001, max=0.99, help="The smallest change that matters: 0.02 is 2%."
    ),
]
Budget = Annotated[
    float | None,
    typer.Option("--budget", min=0, metavar="SECONDS", help="Time to spend on undecided cases."),
]
CurrentBenchmarks = Annotated[
    bool,
    typer.Option(
        "--current-benchmarks", help="Run the working tree's benchmarks, and not the commits' own."
    ),
]
Markdown = Annotated[
    Path | None, typer.Option("--markdown", dir_okay=False, help="Write a Markdown report here.")
]
Html = Annotated[
    Path | None, typer.Option("--html", dir_okay=False, help="Write an HTML report here.")
]
Prefect = Annotated[
    bool,
    typer.Option(
        "--prefect", help="Run the flow `bench`, on the configured server or an embedded one."
    ),
]


def selection(keywords: Keywords, ids: Ids, tokens: Tokens) -> Selection:
    return Selection(tuple(keywords or ()), tuple(ids or ()), tuple(tokens or ()))
