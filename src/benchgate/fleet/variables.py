"""The environment variables that configure Prefect, here and in the processes that we start."""

import ipaddress
import os
import socket
from pathlib import Path

from benchgate.errors import InputError

SITE_VARIABLE = "BENCHGATE_SITE_URL"

_DEFAULTS = {
    "DO_NOT_TRACK": "1",
    # Keep the current folder off the embedded server's path, where `httpx.py` could shadow httpx.
    "PYTHONSAFEPATH": "1",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "PREFECT_WORKER_QUERY_SECONDS": "1.5",
    "PREFECT_FLOWS_HEARTBEAT_FREQUENCY": "30",
}


def configure_prefect(**more: str) -> None:
    """Set the variables that the user has not set. Call this before Prefect is imported."""
    for name, value in (_DEFAULTS | more).items():
        os.environ.setdefault(name, value)


def site_url() -> str | None:
    """Return the address at which people can open the history site, if this process was told it."""
    return os.environ.get(SITE_VARIABLE) or None


def server_variables(host: str, port: int, folder: Path) -> dict[str, str]:
    """Return Prefect's variables for a server at this address, if it can and may listen there."""
    import httpx  # Here, because `benchgate --help` imports this module.

    try:
        address = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        raise InputError(f'--host takes an IP address, such as 0.0.0.0, not "{host}"') from None
    auth = os.environ.get("PREFECT_SERVER_API_AUTH_STRING")
    if not address.is_loopback and not auth:
        raise InputError(
            f"anyone who reached {host} could run code on the agents; first set "
            "PREFECT_SERVER_API_AUTH_STRING to user:password"
        )
    family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
    try:
        socket.create_server((str(address), port), family=family).close()
    except OSError as error:
        raise InputError(
            f"cannot listen on {host}:{port}: {os.strerror(error.errno or 0)}; give --port"
        ) from None
    loopback = "::1" if address.version == 6 else "127.0.0.1"
    reached = loopback if address.is_unspecified else str(address)
    origin = str(httpx.URL(scheme="http", host=reached, port=port))
    return {
        "PREFECT_API_URL": f"{origin}/api",
        # Allow only the UI's origin. By default, any page in a browser could call the API.
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": origin,
        "PREFECT_HOME": str(folder / "prefect"),
        "PREFECT_SERVER_API_HOST": str(address),
        "PREFECT_SERVER_API_PORT": str(port),
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        # Unpack the UI here. The default is among Prefect's own files, which may be read-only.
        "PREFECT_UI_STATIC_DIRECTORY": str(folder / "prefect" / "ui"),
    } | ({"PREFECT_API_AUTH_STRING": auth} if auth else {})
