"""The ``benchgate`` command. Each command imports what it needs when it runs, so help is quick."""

import sys

import typer

from benchgate.cli.accept import accept
from benchgate.cli.backfill import backfill
from benchgate.cli.bisect import bisect
from benchgate.cli.check import check
from benchgate.cli.compare import compare
from benchgate.cli.doctor import doctor
from benchgate.cli.export import ExportCommand, export
from benchgate.cli.fleet import agent, agents, control, deploy
from benchgate.cli.history import history, report
from benchgate.cli.init import init
from benchgate.cli.listing import list_cases
from benchgate.cli.output import complain, guarded_streams
from benchgate.cli.pr import pr
from benchgate.cli.publish import publish
from benchgate.cli.rename import rename
from benchgate.cli.run import run
from benchgate.cli.up import up
from benchgate.errors import BenchgateError, ExitCode

app = typer.Typer(
    help="Continuous benchmarking for PyTorch and GPU code.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(init)
app.command("list")(list_cases)
for command in (
    run,
    pr,
    accept,
    compare,
    check,
    doctor,
    history,
    backfill,
    bisect,
    rename,
    report,
    export,
    publish,
    up,
    deploy,
    control,
    agent,
    agents,
):
    app.command(cls=ExportCommand if command is export else None)(command)


def main() -> None:
    try:
        with guarded_streams():
            app(prog_name="benchgate")
    except (BenchgateError, OSError) as error:
        complain(error)
        sys.exit(error.exit_code if isinstance(error, BenchgateError) else ExitCode.INFRASTRUCTURE)
    except Exception:
        # Exit with 4 on a crash. Python's own code is 1, which would read as a regression.
        sys.excepthook(*sys.exc_info())
        sys.exit(ExitCode.INFRASTRUCTURE)
