"""The names that benchgate uses on a Prefect server, and the connection to it."""

import contextlib
import dataclasses
from collections.abc import Iterator
from urllib.parse import urlsplit

import httpx
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.actions import VariableCreate, VariableUpdate
from prefect.settings import (
    PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED,
    get_current_settings,
    temporary_settings,
)
from pydantic import TypeAdapter, ValidationError

from benchgate.errors import InfrastructureError, InputError
from benchgate.fleet.settings import Settings

CONTROL_POOL = "benchgate-control"
AGENT_POOL = "benchgate-agents"
"""Shards have their own pool, so that no run can hold the slot that its shard is waiting for."""
SHARD_DEPLOYMENT = "shard/agent"
TAG = "benchgate"

_VARIABLE = "benchgate_settings"


@contextlib.contextmanager
def connect() -> Iterator[SyncPrefectClient]:
    if not get_current_settings().api.url:
        raise InputError("no server is set; set PREFECT_API_URL, or start one with `benchgate up`")
    # Skip Prefect's version check, which turns every failure into a bare RuntimeError.
    unchecked = temporary_settings({PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED: False})
    with server_errors(), unchecked, get_client(sync_client=True) as client:
        yield client


@contextlib.contextmanager
def server_errors() -> Iterator[None]:
    """Turn a request to the server that failed into an error that says what to check."""
    server = urlsplit(get_current_settings().api.url or "").netloc.rpartition("@")[2] or "loopback"
    try:
        yield
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        advice = (
            "PREFECT_API_AUTH_STRING" if status in (401, 403) else "PREFECT_API_URL and its log"
        )
        raise InfrastructureError(
            f"the Prefect server at {server} answered {status}; check {advice}"
        ) from None
    except httpx.HTTPError as error:
        raise InfrastructureError(
            f"cannot reach the Prefect server at {server} ({type(error).__name__}); "
            "start it, or check PREFECT_API_URL"
        ) from None


def deployed_settings() -> Settings:
    if (settings := saved_settings()) is None:
        raise InputError("this Prefect server has no benchgate deployment; run `benchgate deploy`")
    return settings


def saved_settings() -> Settings | None:
    with connect() as client:
        variable = client.read_variable_by_name(_VARIABLE)
    try:
        return TypeAdapter(Settings).validate_python(variable.value) if variable else None
    except ValidationError:
        raise InputError(
            f"the server's variable {_VARIABLE} is damaged; run `benchgate deploy FILE`"
        ) from None


def save_settings(client: SyncPrefectClient, settings: Settings) -> None:
    value = dataclasses.asdict(settings) | {"labels": list(settings.labels)}
    if client.read_variable_by_name(_VARIABLE):
        client.update_variable(VariableUpdate(name=_VARIABLE, value=value))
    else:
        client.create_variable(VariableCreate(name=_VARIABLE, value=value, tags=[TAG]))
