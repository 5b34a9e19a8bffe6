"""Sending shards to agents, and following each until it has finished or is lost."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

import httpx
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun
from prefect.deployments import run_deployment
from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings

from benchgate.fleet.agents import Agent, read_agents
from benchgate.fleet.api import SHARD_DEPLOYMENT
from benchgate.fleet.assignment import Assignment
from benchgate.fleet.orders import Order
from benchgate.fleet.placement import Placement
from benchgate.fleet.runs import UNFINISHED, cancel, find_runs, give_up
from benchgate.fleet.settings import Settings
from benchgate.records.run import Attempt

REFUSED = "Refused"
"""The state of a shard whose input is at fault, which no other agent would do better with."""

_ATTEMPTS = 4
_POLL_SECONDS = 1
_ROLL_CALL_SECONDS = 5
"""Asking after the agents costs the server most, and it may share the machine being measured."""
_PICKUP_SECONDS = 60
_START_SECONDS = 300
_OUTAGE_SECONDS = 600
_GAP_SECONDS = 12
_RECOVERY_SECONDS = 90
"""After an outage every agent looks dead, until its worker has backed off and tried again."""


@dataclass
class Dispatcher:
    client: SyncPrefectClient
    order: Order
    settings: Settings
    placements: Mapping[str, Placement]
    logger: logging.Logger | logging.LoggerAdapter[logging.Logger]

    def run(self, progress: Callable[[Sequence[Assignment]], None]) -> list[Assignment]:
        """However this ends, no shard is left queued or running."""
        assignments = [
            Assignment(Attempt(name, index), time.monotonic())
            for name, target in self.order.targets.items()
            for index in range(target.shards)
        ]
        try:
            # Prefect's own retries back off for minutes, while agents would stand idle.
            with temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 1}):
                self._follow(assignments, progress)
        finally:
            # By their tag, since a signal can come between creating a run and noting its id.
            for run in find_runs(
                self.client, tags={"all_": [self.order.info.id]}, state=UNFINISHED
            ):
                cancel(self.client, run.id, "its parent run ended")
        return assignments

    def _follow(
        self, assignments: Sequence[Assignment], progress: Callable[[Sequence[Assignment]], None]
    ) -> None:
        answered = trusted_from = time.monotonic()
        agents: dict[str, Agent] = {}
        places = None
        while True:
            try:
                before, places = places, [(d.open, d.attempt) for d in assignments]
                if places != before or time.monotonic() - answered >= _ROLL_CALL_SECONDS:
                    agents = {agent.name: agent for agent in read_agents(self.client)}
                    gap, answered = time.monotonic() - answered, time.monotonic()
                    if gap > _GAP_SECONDS:
                        trusted_from = answered + min(_RECOVERY_SECONDS, 3 * gap)
                self._step(assignments, agents, answered >= trusted_from)
                progress(assignments)
            except httpx.HTTPError:
                places = None
                if time.monotonic() - answered > _OUTAGE_SECONDS:
                    raise
            if not any(assignment.open for assignment in assignments):
                return
            time.sleep(_POLL_SECONDS)

    def _step(
        self, assignments: Sequence[Assignment], agents: dict[str, Agent], trusted: bool
    ) -> None:
        if sent := {d.flow_run: d for d in assignments if d.open and d.flow_run}:
            runs = {run.id: run for run in find_runs(self.client, id={"any_": list(sent)})}
            for run_id, assignment in sent.items():
                agent = agents.get(assignment.agent or "")
                gone = trusted and (agent is None or agent.state == "offline")
                self._check(assignment, runs.get(run_id), gone)
        at_work = any(d.started_at is not None for d in sent.values())
        for assignment in assignments:
            if at_work:  # Waiting behind the run's own shards is no sign of trouble.
                assignment.waiting_since = time.monotonic()
            if assignment.open and assignment.flow_run is None:
                self._offer(assignment, agents, trusted)

    def _check(self, assignment: Assignment, run: FlowRun | None, agent_gone: bool) -> None:
        if run is None or run.state is None:
            self._set_back(assignment, "its flow run was deleted", final=True)
            return
        state, now = run.state, time.monotonic()
        if assignment.started_at is None and not state.is_scheduled():
            assignment.started_at = now
        elapsed = now - (assignment.started_at or now)
        if state.is_completed():
            assignment.finished = True
            self.logger.info("%s finished on %s", self._name(assignment), assignment.agent)
        elif state.is_final():
            if state.is_failed():
                assignment.unfit.add(assignment.agent or "")
            final = state.name == REFUSED or state.is_cancelled()
            self._set_back(assignment, state.message or f"it was {state.name}".lower(), final)
        elif elapsed > self.settings.shard_timeout:
            reason = f"it ran past the shard_timeout of {self.settings.shard_timeout:g} s"
            cancel(self.client, run.id, reason)
            self._set_back(assignment, reason, final=True)
        elif agent_gone or (state.is_pending() and elapsed > _START_SECONDS):
            reason = "the agent stopped answering" if agent_gone else "it did not start"
            give_up(self.client, run.id, reason)
            self._set_back(assignment, reason)
        elif state.is_scheduled() and now - assignment.sent_at > _PICKUP_SECONDS:
            # Another run took the agent first, or its queue was paused.
            cancel(self.client, run.id, "the agent did not take it")
            assignment.take_back()

    def _set_back(self, assignment: Assignment, reason: str, final: bool = False) -> None:
        assignment.setbacks.append(
            f"on {assignment.agent}, {reason}" if assignment.agent else reason
        )
        self.logger.warning("%s: %s", self._name(assignment), assignment.setbacks[-1])
        assignment.take_back()
        assignment.lost = final or len(assignment.setbacks) >= _ATTEMPTS

    def _offer(self, assignment: Assignment, agents: dict[str, Agent], trusted: bool) -> None:
        """Only to an idle agent: a queued shard would stay put while another agent came free."""
        placement = self.placements[assignment.attempt.target]
        able = [
            agent
            for agent in agents.values()
            if agent.takes_work and placement.admits(agent) and agent.name not in assignment.unfit
        ]
        fresh = [agent for agent in able if agent.name not in assignment.tried]
        if time.monotonic() - assignment.waiting_since > self.settings.queue_timeout:
            reason = f"no agent came free in the queue_timeout of {self.settings.queue_timeout:g} s"
            self._set_back(assignment, reason, final=True)
        elif idle := [agent for agent in fresh or able if agent.state == "idle"]:
            self._send(assignment, idle[0].name)
            agents[idle[0].name] = replace(idle[0], state="busy")
        elif not able and trusted:
            reason = "no other live agent has the target's labels and hardware"
            self._set_back(assignment, reason, final=True)

    def _send(self, assignment: Assignment, agent: str) -> None:
        attempt, run_id = assignment.attempt, self.order.info.id
        sent = run_deployment(
            SHARD_DEPLOYMENT,
            parameters={
                "run_id": run_id,
                "target": attempt.target,
                "index": attempt.shard,
                "number": attempt.number,
            },
            flow_run_name=f"{self._name(assignment)} on {agent}",
            work_queue_name=agent,
            idempotency_key=f"{run_id}/{attempt.target}/{attempt.shard}/{attempt.number}",
            tags=[run_id],
            timeout=0,
        )
        # If the answer to an earlier request was lost, this is that run, perhaps on another agent.
        run = cast(FlowRun, sent)
        agent = run.work_queue_name or agent
        assignment.flow_run, assignment.agent = run.id, agent
        assignment.sent_at = time.monotonic()
        assignment.tried.add(agent)
        self.logger.info("%s went to %s", self._name(assignment), agent)

    def _name(self, assignment: Assignment) -> str:
        attempt = assignment.attempt
        return (
            f"{attempt.target} {attempt.shard + 1} of {self.order.targets[attempt.target].shards}"
        )
