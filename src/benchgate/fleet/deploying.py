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

from benchgate.fleet.api import AGENT_POOL, CONTROL_POOL, SHARD_DEPLOYMENT, TAG, save_settings
from benchgate.fleet.settings import Settings

_POOLS = {
    CONTROL_POOL: "Runs bench. Start its worker with `benchgate control`.",
    AGENT_POOL: "A queue for each agent. Start one with `benchgate agent`.",
}
_NIGHTS = "nightly"
_SILENCE = timedelta(minutes=10)
"""A server counts the time that it was down itself, and would crash every run on its return."""


def deploy(
    client: SyncPrefectClient, settings: Settings, flows: Mapping[str, Flow[..., Any]]
) -> None:
    """``flows`` are by the full names of their deployments."""
    save_settings(client, settings)
    for name, description in _POOLS.items():
        # It offers no job variables, which our workers would ignore.
        template = {"job_configuration": {"stream_output": True}, "variables": {"properties": {}}}
        pool = WorkPoolCreate(
            name=name, type="process", description=description, base_job_template=template
        )
        if not any(other.name == name for other in client.read_work_pools()):
            client.create_work_pool(pool)
    # Two nights at once would each overwrite what the other entered in the history. A deployment's
    # own limit rests on a lease, which a restarted server forgets: it would crash the night.
    with contextlib.suppress(ObjectAlreadyExists):
        client.create_work_queue(_NIGHTS, concurrency_limit=1, work_pool_name=CONTROL_POOL)
    cron = CronSchedule(cron=settings.cron, timezone=settings.timezone)
    for full_name, flow in flows.items():
        schema = flow.parameters.model_dump_for_openapi()
        nightly = full_name.endswith("/nightly")
        paused = nightly and _is_paused(client, full_name)
        client.create_deployment(
            client.create_flow(flow),
            full_name.partition("/")[2],
            description=(flow.description or "").partition("\n\nArgs:")[0],
            entrypoint=f"{flow.fn.__module__}.{flow.fn.__name__}",
            work_pool_name=AGENT_POOL if full_name == SHARD_DEPLOYMENT else CONTROL_POOL,
            schedules=[DeploymentScheduleCreate(schedule=cron, active=not paused)]
            if nightly
            else [],
            work_queue_name=_NIGHTS if nightly else None,
            parameters={"suite": settings.suite} if "suite" in schema["properties"] else {},
            parameter_openapi_schema=schema,
            # `-p head=1234567` arrives as a number, which the flow itself reads as text.
            enforce_parameter_schema=False,
            tags=[TAG],
        )
    automation = _crashed_runs()
    if existing := client.read_automations_by_name(automation.name):
        client.update_automation(existing[0].id, automation)
    else:
        client.create_automation(automation)


def _is_paused(client: SyncPrefectClient, name: str) -> bool:
    try:
        return any(not each.active for each in client.read_deployment_by_name(name).schedules)
    except ObjectNotFound:
        return False


def _crashed_runs() -> AutomationCore:
    """A run whose process was killed says nothing more, and would stay Running for ever."""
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
