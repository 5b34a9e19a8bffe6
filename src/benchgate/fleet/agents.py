"""Who the agents are. Prefect's workers have no labels, so each has a queue that describes it."""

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
from benchgate.fleet.runs import give_up, unfinished_shards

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
    """The name of the shard that it has."""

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
            state = (
                "offline" if queue.name not in online else "paused" if queue.is_paused else state
            )
            agents.append(Agent(queue.name, machine, state, running.get(queue.name)))
    return sorted(agents, key=lambda agent: agent.name)


def register(client: SyncPrefectClient, name: str, machine: Machine) -> None:
    # One that has just stopped still looks alive for a few heartbeats.
    deadline = time.monotonic() + _RESTART_SECONDS
    while twins := [a for a in read_agents(client) if a.name == name and a.state != "offline"]:
        if time.monotonic() > deadline:
            host = twins[0].machine.hostname
            raise InputError(f'{host} already runs an agent called "{name}"; give --name')
        time.sleep(1)
    description = _MACHINE.dump_json(machine).decode()
    try:
        client.create_work_queue(name, description, work_pool_name=AGENT_POOL)
    except ObjectAlreadyExists:
        queue = client.read_work_queue_by_name(name, AGENT_POOL)
        client.update_work_queue(queue.id, description=description)
    # What its last life left would otherwise keep it busy for ever.
    for run in unfinished_shards(client):
        if run.work_queue_name == name:
            give_up(client, run.id, f"the agent {name} was restarted")
