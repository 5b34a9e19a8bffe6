"""``benchgate up``: a whole fleet on this machine."""

import contextlib
import os
import shlex
import shutil
import signal
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from benchgate.cli import fleet, options
from benchgate.fleet.variables import SITE_VARIABLE, configure_prefect, server_variables

if TYPE_CHECKING:
    from benchgate.fleet.local import Services

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def up(
    file: fleet.SettingsFile = None,
    port: Annotated[int, typer.Option(min=1, max=65535, metavar="N")] = 4200,
    host: Annotated[
        str, typer.Option(help="Any other address needs PREFECT_SERVER_API_AUTH_STRING.")
    ] = "127.0.0.1",
    repository: fleet.Repository = None,
    suite: fleet.Suite = None,
    store: options.Store = None,
    labels: fleet.Labels = None,
    python: options.Python = None,
    pass_env: fleet.PassEnv = None,
) -> None:
    """Start a server with its UI, the history site, a control worker and an agent, until Ctrl-C."""
    from benchgate.disk import home
    from benchgate.execution.workspace.folder import make_home
    from benchgate.fleet.local import Services, server_answers

    os.environ.update(server_variables(host, port, home()))
    configure_prefect()
    Path(os.environ["PREFECT_HOME"]).mkdir(parents=True, exist_ok=True)
    make_home()
    from benchgate.fleet.api import saved_settings
    from benchgate.fleet.clone import Clone, check_repository
    from benchgate.fleet.joining import default_name
    from benchgate.fleet.settings import Settings, load_settings
    from benchgate.fleet.site_server import serving_site
    from benchgate.store.location import open_store

    def checked(source: Path | Settings | None, store: str | None) -> Settings:
        settings = load_settings(source, repository=repository, suite=suite, store=store)
        if settings.repository.startswith("/"):  # Check a folder now; a URL would need the network.
            check_repository(Path(settings.repository))
        return settings

    # Refuse bad settings before the server starts. Those of an earlier `up` are in its database.
    restarts = not file and any(Path(os.environ["PREFECT_HOME"]).glob("*.db"))
    settings = None if restarts else checked(file, store)
    flags = [f"--label={label}" for label in labels or ()]
    flags += [f"--pass-env={pattern}" for pattern in pass_env or ()]
    flags += [f"--python={python}"] if python else []

    # Handle SIGINT ourselves too, since a shell starts background jobs with it ignored.
    for number in _STOP_SIGNALS:
        signal.signal(number, _stop)
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        services = stack.enter_context(Services(home() / "logs"))
        typer.echo("Starting the server...", err=True)
        services.start("server", "benchgate.fleet.server")
        services.wait_until(server_answers, "the server")
        settings = settings or checked(saved_settings(), store or os.environ.get("BENCHGATE_STORE"))
        fleet.register_deployments(settings)
        # The control worker's clone puts the commits in order.
        clone = Clone(settings.repository, home() / "control" / default_name() / home().name).folder
        address = os.environ["PREFECT_SERVER_API_HOST"], port + 1
        auth = os.environ.get("PREFECT_SERVER_API_AUTH_STRING", "")
        site = stack.enter_context(serving_site(open_store(settings.store), clone, *address, auth))
        os.environ.setdefault(SITE_VARIABLE, site)
        _start_workers(services, flags)
        url = os.environ["PREFECT_API_URL"]
        typer.echo(
            f"Logs:       {home() / 'logs'}\n\n"
            f"Ready. The UI is at {url.removesuffix('/api')}\n"
            f"The history is at {site}\n"
            "To compare the newest commit with the one before, run in another terminal:\n\n"
            f"  PREFECT_API_URL={url} {_prefect()} deployment run bench/pr --watch\n\n"
            "Ctrl-C stops everything."
        )
        while True:
            services.pause(1)
    typer.echo("Stopped.")


def _stop(*_: object) -> None:
    """Begin to shut down, and ignore further signals so that they cannot cut that short."""
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def _start_workers(services: "Services", agent_flags: list[str]) -> None:
    """Start the agent and then the control worker, and wait for a new heartbeat from each.

    After a quick restart, the old agent still looks alive. A night that was sent to it would be
    lost, so no run may begin before the new one is there.
    """
    from benchgate.fleet.api import AGENT_POOL, CONTROL_POOL, connect
    from benchgate.fleet.joining import default_name

    since = datetime.now(UTC)

    def answers(pool: str) -> bool:
        with connect() as client:
            workers = client.read_workers_for_work_pool(pool)
        beats = (w.last_heartbeat_time for w in workers if w.name == default_name())
        return any(beat and beat > since for beat in beats)

    services.start("agent", "benchgate", "agent", *agent_flags, without="GITHUB_TOKEN")
    services.wait_until(lambda: answers(AGENT_POOL), "the agent")
    services.start("control", "benchgate", "control")
    services.wait_until(lambda: answers(CONTROL_POOL), "the control worker")


def _prefect() -> str:
    """Return the command that runs this installation's ``prefect``."""
    ours = Path(sys.executable).with_name("prefect")
    return "prefect" if shutil.which("prefect") == str(ours) else shlex.quote(str(ours))
