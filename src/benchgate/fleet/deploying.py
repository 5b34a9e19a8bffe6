"""Registering the pools, the deployments and the automation. Doing it again changes nothing."""

import contextlib
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from prefect import Flow
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate, WorkPoolCreate
from prefect.client.schemas.objects import StateType
from prefect.client.schemas.schedules import CronSchedule
from prefect.events import AutomationCore, ChangeFlowRunState, EventTrigger, Posture
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound

from benchgate.errors import InputError
from benchgate.fleet.api import (
    AGENT_POOL,
    CONTROL_POOL,
    SHARD_DEPLOYMENT,
    TAG,
    save_settings,
    saved_settings,
)
from benchgate.fleet.settings import Settings

_POOLS = {
    CONTROL_POOL: "Runs bench. Start its worker with `benchgate control`.",
    AGENT_POOL: "A queue for each agent. Start one with `benchgate agent`.",
}
_NIGHTLY = "bench/nightly"
_NIGHTS = "nightly"
_SILENCE = timedelta(minutes=10)
"""How long a run may send no heartbeat before it is marked Crashed. It is this long because the
server counts its own downtime as silence."""


def deploy(
    client: SyncPrefectClient, settings: Settings, flows: Mapping[str, Flow[..., Any]]
) -> str:
    """Register everything, and return the nights' schedule in words.

    The keys of ``flows`` are deployments' names, such as ``bench/pr``.
    """
    schedules = _night_schedules(client, settings)
    save_settings(client, settings)
    for name, description in _POOLS.items():
        # The template offers no job variables, since our workers ignore them.
        template = {"job_configuration": {"stream_output": True}, "variables": {"properties": {}}}
        pool = WorkPoolCreate(
            name=name, type="process", description=description, base_job_template=template
        )
        if not any(other.name == name for other in client.read_work_pools()):
            client.create_work_pool(pool)
    # Run one night at a time, or each would overwrite the other's entries in the history. The limit
    # is on a queue: a deployment's limit is a lease, and a server that restarts forgets the lease
    # and crashes the night.
    with contextlib.suppress(ObjectAlreadyExists):
        client.create_work_queue(_NIGHTS, concurrency_limit=1, work_pool_name=CONTROL_POOL)
    for full_name, flow in flows.items():
        schema = flow.parameters.model_dump_for_openapi()
        nightly = full_name == _NIGHTLY
        client.create_deployment(
            client.create_flow(flow),
            full_name.partition("/")[2],
            description=(flow.description or "").partition("\n\nArgs:")[0],
            entrypoint=f"{flow.fn.__module__}.{flow.fn.__name__}",
            work_pool_name=AGENT_POOL if full_name == SHARD_DEPLOYMENT else CONTROL_POOL,
            schedules=schedules if nightly else [],
            work_queue_name=_NIGHTS if nightly else None,
            parameters={"suite": settings.suite} if "suite" in schema["properties"] else {},
            parameter_openapi_schema=schema,
            # Leave checking to the flow, which takes the number in `-p head=1234567` as text.
            enforce_parameter_schema=False,
            tags=[TAG],
        )
    automation = _crashed_runs()
    if existing := client.read_automations_by_name(automation.name):
        client.update_automation(existing[0].id, automation)
    else:
        client.create_automation(automation)
    return "; ".join(map(_described, schedules)) or "no schedule"


def _night_schedules(
    client: SyncPrefectClient, settings: Settings
) -> list[DeploymentScheduleCreate]:
    """Return the schedules as they are in the UI, unless the settings bring a new one."""
    cron = CronSchedule(cron=settings.cron, timezone=settings.timezone)
    try:
        existing, before = client.read_deployment_by_name(_NIGHTLY).schedules, saved_settings()
    except (ObjectNotFound, InputError):
        return [DeploymentScheduleCreate(schedule=cron)]
    if before and (before.cron, before.timezone) == (settings.cron, settings.timezone):
        return [DeploymentScheduleCreate(schedule=e.schedule, active=e.active) for e in existing]
    return [DeploymentScheduleCreate(schedule=cron, active=all(each.active for each in existing))]


def _described(each: DeploymentScheduleCreate) -> str:
    schedule = each.schedule
    text = (
        f"{schedule.cron}, {schedule.timezone}"
        if isinstance(schedule, CronSchedule)
        else "as set in the UI"
    )
    return text if each.active else f"{text}, paused"


def _crashed_runs() -> AutomationCore:
    """Return the automation that marks silent runs Crashed. A killed run would stay Running."""
    trigger = EventTrigger.model_validate(
        {
            "match": {"prefect.resource.id": "prefect.flow-run.*"},
            "match_related": {"prefect.resource.id": f"prefect.tag.{TAG}"},
            "after": {"prefect.flow-run.heartbeat"},
            "expect": {"prefect.flow-run.*"},
            "for_each": {"prefect.resource.id"},
            "posture": Posture.Proactive,
            "threshold": 1,
            "within": _SILENCE,
        }
    )
    message = f"no heartbeat for {_SILENCE.total_seconds():g} s"
    return AutomationCore(
        name="benchgate: mark silent runs as crashed",
        trigger=trigger,
        actions=[
            ChangeFlowRunState(name=None, state=StateType.CRASHED, message=message, force=False)
        ],
    )
