"""Sending shards to agents, and following each until it has finished or is lost."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import cast
from uuid import UUID

import httpx
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun
from prefect.deployments import run_deployment

from benchgate.fleet.agents import Agent, read_agents
from benchgate.fleet.api import SHARD_DEPLOYMENT
from benchgate.fleet.orders import Order
from benchgate.fleet.placement import Placement
from benchgate.fleet.runs import cancel, find_runs, give_up
from benchgate.fleet.settings import Settings
from benchgate.records.run import Attempt

REFUSED = "Refused"
"""The state of a shard whose input is at fault, which no other agent would do better with."""

_ATTEMPTS = 4
_POLL_SECONDS = 1.5
_START_SECONDS = 300
_OUTAGE_SECONDS = 600
_RECOVERY_SECONDS = 90
"""After an outage every agent looks dead, until its worker has backed off and tried again."""


@dataclass
class Delivery:
    """One shard, through all its attempts."""

    attempt: Attempt
    since: float
    """When it was sent, or began to wait for an agent."""
    agent: str | None = None
    flow_run: UUID | None = None
    setbacks: list[str] = field(default_factory=list)
    tried: set[str] = field(default_factory=set)
    unfit: set[str] = field(default_factory=set)
    """Agents that were alive to report a failure, and so would only fail again."""
    finished: bool = False
    lost: bool = False

    @property
    def open(self) -> bool:
        return not (self.finished or self.lost)


@dataclass
class Dispatcher:
    client: SyncPrefectClient
    order: Order
    settings: Settings
    placements: Mapping[str, Placement]
    logger: logging.Logger | logging.LoggerAdapter[logging.Logger]

    def run(self, progress: Callable[[Sequence[Delivery]], None]) -> list[Delivery]:
        """However this ends, no shard is left queued or running."""
        deliveries = [
            Delivery(Attempt(name, index), time.monotonic())
            for name, target in self.order.targets.items()
            for index in range(target.shards)
        ]
        try:
            self._follow(deliveries, progress)
        finally:
            # By their parent, since a signal can come between creating a run and noting its id.
            for run in find_runs(self.client, tags={"all_": [self.order.info.id]}):
                if run.state and not run.state.is_final():
                    cancel(self.client, run.id, "its parent run ended")
        return deliveries

    def _follow(
        self, deliveries: Sequence[Delivery], progress: Callable[[Sequence[Delivery]], None]
    ) -> None:
        answered = trusted_from = time.monotonic()
        while True:
            try:
                self._step(deliveries, time.monotonic() >= trusted_from)
                progress(deliveries)
                answered = time.monotonic()
            except httpx.HTTPError:
                if time.monotonic() - answered > _OUTAGE_SECONDS:
                    raise
                trusted_from = time.monotonic() + _RECOVERY_SECONDS
            if not any(delivery.open for delivery in deliveries):
                return
            time.sleep(_POLL_SECONDS)

    def _step(self, deliveries: Sequence[Delivery], trusted: bool) -> None:
        agents = {agent.name: agent for agent in read_agents(self.client)}
        if sent := {d.flow_run: d for d in deliveries if d.open and d.flow_run}:
            runs = {run.id: run for run in find_runs(self.client, id={"any_": list(sent)})}
            for run_id, delivery in sent.items():
                agent = agents.get(delivery.agent or "")
                gone = trusted and (agent is None or agent.state == "offline")
                self._check(delivery, runs.get(run_id), gone)
        for delivery in deliveries:
            if delivery.open and delivery.flow_run is None:
                self._offer(delivery, agents, trusted)

    def _check(self, delivery: Delivery, run: FlowRun | None, agent_gone: bool) -> None:
        if run is None or run.state is None:
            return self._set_back(delivery, "its flow run was deleted", final=True)
        state, elapsed = run.state, time.monotonic() - delivery.since
        if state.is_completed():
            delivery.finished = True
            self.logger.info("%s finished on %s", self._name(delivery), delivery.agent)
        elif state.is_final():
            if state.is_failed():
                delivery.unfit.add(delivery.agent or "")
            final = state.name == REFUSED or state.is_cancelled()
            self._set_back(delivery, state.message or f"it was {state.name}".lower(), final)
        elif elapsed > self.settings.shard_timeout:
            reason = f"it ran past the shard_timeout of {self.settings.shard_timeout:g} s"
            cancel(self.client, run.id, reason)
            self._set_back(delivery, reason, final=True)
        elif agent_gone or (state.is_pending() and elapsed > _START_SECONDS):
            reason = "the agent stopped answering" if agent_gone else "it did not start"
            give_up(self.client, run.id, reason)
            self._set_back(delivery, reason)
        elif state.is_scheduled() and elapsed > self.settings.queue_timeout:
            cancel(self.client, run.id, reason := self._waited())
            self._set_back(delivery, reason, final=True)
        return None

    def _set_back(self, delivery: Delivery, reason: str, final: bool = False) -> None:
        delivery.setbacks.append(f"on {delivery.agent}, {reason}" if delivery.agent else reason)
        self.logger.warning("%s: %s", self._name(delivery), delivery.setbacks[-1])
        # Every attempt has a folder of its own, so that one given up for dead overwrites nothing.
        delivery.attempt = replace(delivery.attempt, number=delivery.attempt.number + 1)
        delivery.agent = delivery.flow_run = None
        delivery.since = time.monotonic()
        delivery.lost = final or delivery.attempt.number >= _ATTEMPTS

    def _offer(self, delivery: Delivery, agents: dict[str, Agent], trusted: bool) -> None:
        """Only to an idle agent: a queued shard would stay put while another agent came free."""
        placement = self.placements[delivery.attempt.target]
        able = [
            agent
            for agent in agents.values()
            if agent.takes_work and placement.admits(agent) and agent.name not in delivery.unfit
        ]
        fresh = [agent for agent in able if agent.name not in delivery.tried]
        if idle := [agent for agent in fresh or able if agent.state == "idle"]:
            self._send(delivery, idle[0].name)
            agents[idle[0].name] = replace(idle[0], state="busy")
        elif not able and trusted:
            reason = "no other live agent has the target's labels and hardware"
            self._set_back(delivery, reason, final=True)
        elif time.monotonic() - delivery.since > self.settings.queue_timeout:
            self._set_back(delivery, self._waited(), final=True)

    def _send(self, delivery: Delivery, agent: str) -> None:
        attempt, run_id = delivery.attempt, self.order.info.id
        run = run_deployment(
            SHARD_DEPLOYMENT,
            parameters={
                "run_id": run_id,
                "target": attempt.target,
                "index": attempt.shard,
                "number": attempt.number,
            },
            flow_run_name=f"{self._name(delivery)} on {agent}",
            work_queue_name=agent,
            idempotency_key=f"{run_id}/{attempt.target}/{attempt.shard}/{attempt.number}",
            tags=[run_id],
            timeout=0,
        )
        delivery.flow_run, delivery.agent = cast(FlowRun, run).id, agent
        delivery.since = time.monotonic()
        delivery.tried.add(agent)
        self.logger.info("%s went to %s", self._name(delivery), agent)

    def _name(self, delivery: Delivery) -> str:
        attempt = delivery.attempt
        return (
            f"{attempt.target} {attempt.shard + 1} of {self.order.targets[attempt.target].shards}"
        )

    def _waited(self) -> str:
        return f"no agent came free in the queue_timeout of {self.settings.queue_timeout:g} s"
