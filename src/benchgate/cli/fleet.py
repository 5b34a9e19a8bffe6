"""``benchgate deploy``, ``control``, ``agent`` and ``agents``: a fleet on an existing server."""

import dataclasses
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from benchgate.cli import options
from benchgate.disk import home
from benchgate.fleet.variables import configure_prefect

if TYPE_CHECKING:
    from benchgate.fleet.settings import Settings

SettingsFile = Annotated[
    Path | None, typer.Argument(metavar="[FILE]", help="The deployment's settings, in YAML.")
]
Repository = Annotated[
    str | None, typer.Option(metavar="URL", help="The repository to measure: a URL or a folder.")
]
Suite = Annotated[
    str | None,
    typer.Option("--suite", metavar="SUITE", help="A shipped suite, or a file in the repository."),
]
Labels = Annotated[
    list[str] | None,
    typer.Option("--label", metavar="LABEL", help="A label beside the detected ones."),
]
PassEnv = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="A variable, or PREFIX*, that a suite's pass_env may have."),
]
Name = Annotated[str | None, typer.Option("--name", metavar="NAME", help="By default the host's.")]
Folder = Annotated[
    Path | None,
    typer.Option(file_okay=False, help="For clones and builds; by default under .benchgate."),
]


def deploy(
    file: SettingsFile = None,
    repository: Repository = None,
    suite: Suite = None,
    store: options.Store = None,
) -> None:
    """Register bench/nightly, bench/pr and bench/adhoc on the server in PREFECT_API_URL."""
    configure_prefect()
    from benchgate.fleet.api import saved_settings
    from benchgate.fleet.settings import load_settings

    source = file or saved_settings()
    register_deployments(load_settings(source, repository=repository, suite=suite, store=store))


def register_deployments(settings: "Settings") -> None:
    from benchgate.fleet import deploying
    from benchgate.fleet.api import connect
    from benchgate.flows.deployments import DEPLOYMENTS

    with connect() as client:
        schedule = deploying.deploy(client, settings, DEPLOYMENTS)
    typer.echo(
        f"Deployed:   bench/pr, bench/adhoc, bench/nightly ({schedule})\n"
        f"Repository: {settings.repository or 'none'}\n"
        f"Suite:      {settings.suite}\n"
        f"Store:      {settings.store}"
    )


def control(name: Name = None, folder: Folder = None) -> None:
    """Run the worker that sends shards to agents and merges their results."""
    configure_prefect()
    from benchgate.fleet import worker
    from benchgate.fleet.api import CONTROL_POOL, connect, deployed_settings
    from benchgate.fleet.joining import default_name
    from benchgate.fleet.runs import end_interrupted
    from benchgate.fleet.settings import check_word

    check_word("a name", name := (name or default_name()).lower())
    deployed_settings()
    with worker.working_in(folder or home() / "control" / name):
        with connect() as client:
            end_interrupted(client, name)
        typer.echo(f"The control worker {name} is waiting for runs.")
        worker.serve(CONTROL_POOL, name, queues=None, limit=None)


def agent(
    labels: Labels = None,
    gpu: Annotated[
        int | None, typer.Option(min=0, metavar="INDEX", help="Offer only this GPU.")
    ] = None,
    name: Name = None,
    python: options.Python = None,
    pass_env: PassEnv = None,
    folder: Folder = None,
    lock_clocks: Annotated[
        int | None,
        typer.Option(min=1, metavar="MHZ", help="Hold NVIDIA GPUs at this clock until it stops."),
    ] = None,
) -> None:
    """Join this machine, or one GPU of it, to the server in PREFECT_API_URL."""
    configure_prefect()
    from benchgate.fleet import joining, worker
    from benchgate.fleet.agents import register
    from benchgate.fleet.api import AGENT_POOL, connect, deployed_settings
    from benchgate.fleet.settings import check_word, read_labels

    check_word("a name", name := (name or joining.default_name(gpu)).lower())
    joining.configure(read_labels(" ".join(labels or ())), python, pass_env or ())
    deployed_settings()
    with worker.working_in(folder or home() / "agents" / name):
        machine = joining.describe_machine(gpu)
        with joining.clocks_locked(lock_clocks):
            with connect() as client:
                register(client, name, machine)
            typer.echo(f"The agent {name} has joined, with the labels {', '.join(machine.labels)}.")
            # Poll the default queue too, or the UI shows the shards' deployment as Not Ready.
            worker.serve(AGENT_POOL, name, queues=[name, "default"], limit=1)


def agents(as_json: options.Json = False) -> None:
    """List the agents, with their state and labels."""
    configure_prefect()
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from benchgate.fleet.agents import read_agents
    from benchgate.fleet.api import connect, deployed_settings
    from benchgate.reports.text import visible

    deployed_settings()
    with connect() as client:
        found = read_agents(client)
    if as_json:
        rows = [
            {
                "name": a.name,
                "state": a.state,
                "running": a.running,
                **dataclasses.asdict(a.machine),
            }
            for a in found
        ]
        typer.echo(json.dumps({"agents": rows}, indent=2))
        return
    table = Table("agent", "state", "labels", "hardware", "running", box=None, pad_edge=False)
    for a in found:
        cells = a.name, a.state, ", ".join(a.machine.labels), a.machine.hardware, a.running or ""
        table.add_row(*(Text(visible(cell)) for cell in cells))
    Console().print(table if found else "No agent has joined; start one with `benchgate agent`.")
