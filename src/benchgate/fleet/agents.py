"""Listing and registering agents.

Prefect's workers have no labels, so each agent has a work queue whose description holds them.
"""

import contextlib
import time
from dataclasses import dataclass
from typing import Literal

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import WorkerStatus
from prefect.exceptions import ObjectAlreadyExists
from pydantic import TypeAdapter, ValidationError

from benchgate.errors import InputError
from benchgate.fleet.api import AGENT_POOL
from benchgate.fleet.runs import mark_crashed, unfinished_shards

State = Literal["idle", "busy", "paused", "offline"]


@dataclass(frozen=True)
class Machine:
    labels: tuple[str, ...]
    fingerprint: str
    hardware: str
    hostname: str


@dataclass(frozen=True)
class Agent:
    name: str
    machine: Machine
    state: State
    running: str | None = None
    """The name of the shard that it is running."""

    @property
    def takes_work(self) -> bool:
        return self.state in ("idle", "busy")


_RESTART_SECONDS = 25
_MACHINE = TypeAdapter(Machine)


def read_agents(client: SyncPrefectClient) -> list[Agent]:
    workers = client.read_workers_for_work_pool(AGENT_POOL)
    online = {worker.name for worker in workers if worker.status == WorkerStatus.ONLINE}
    running = {run.work_queue_name: run.name for run in unfinished_shards(client)}
    agents = []
    for queue in client.read_work_queues(AGENT_POOL):
        with contextlib.suppress(ValidationError):  # The pool's own default queue is no agent.
            machine = _MACHINE.validate_json(queue.description or "")
            state: State = "busy" if queue.name in running else "idle"
            if queue.name not in online:
                state = "offline"
            elif queue.is_paused:
                state = "paused"
            agents.append(Agent(queue.name, machine, state, running.get(queue.name)))
    return sorted(agents, key=lambda agent: agent.name)


def register(client: SyncPrefectClient, name: str, machine: Machine) -> None:
    """Create or update the agent's work queue. Refuse a name that a live agent has."""
    # Wait a little: an agent that has just stopped looks alive for a few more heartbeats.
    deadline = time.monotonic() + _RESTART_SECONDS
    while clashes := [a for a in read_agents(client) if a.name == name and a.state != "offline"]:
        if time.monotonic() > deadline:
            host = clashes[0].machine.hostname
            raise InputError(f'{host} already runs an agent called "{name}"; give --name')
        time.sleep(1)
    description = _MACHINE.dump_json(machine).decode()
    try:
        client.create_work_queue(name, description, work_pool_name=AGENT_POOL)
    except ObjectAlreadyExists:
        queue = client.read_work_queue_by_name(name, AGENT_POOL)
        client.update_work_queue(queue.id, description=description)
    # End the shards that it had before a restart, or it would look busy for ever.
    for run in unfinished_shards(client):
        if run.work_queue_name == name:
            mark_crashed(client, run.id, f"the agent {name} was restarted")
