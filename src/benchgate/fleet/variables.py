"""Prefect's settings for our processes. It reads them on import, and children inherit them."""

import os

_DEFAULTS = {
    "DO_NOT_TRACK": "1",
    # Prefect starts its embedded server with `python -m`, which imports the user's `httpx.py`.
    "PYTHONSAFEPATH": "1",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "PREFECT_WORKER_QUERY_SECONDS": "1.5",
    "PREFECT_FLOWS_HEARTBEAT_FREQUENCY": "30",
}


def configure_prefect(**more: str) -> None:
    """Call this before Prefect is imported. What the user has set is kept."""
    for name, value in (_DEFAULTS | more).items():
        os.environ.setdefault(name, value)
