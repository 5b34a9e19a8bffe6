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
from benchgate.fleet.runs import UNFINISHED, cancel, find_runs, mark_crashed
from benchgate.fleet.settings import Settings
from benchgate.records.run import Attempt

REFUSED = "Refused"
"""The name of the state of a shard that failed on bad input. No other agent is tried."""
UNMATCHED = "NoMatch"
"""The same, where the bad input is a filter that selects nothing."""

_MOST_ATTEMPTS = 4
_POLL_SECONDS = 1
_LIST_AGENTS_SECONDS = 5
"""How often to list the agents. That request is costly, and the server may share their machine."""
_PICKUP_SECONDS = 60
_START_SECONDS = 300
_OUTAGE_SECONDS = 600
_GAP_SECONDS = 12
"""A longer gap between two listings of the agents means that the server was down."""
_RECOVERY_SECONDS = 90
"""The longest that agents get to reconnect after an outage, during which they all look dead."""


@dataclass
class Dispatcher:
    client: SyncPrefectClient
    order: Order
    settings: Settings
    placements: Mapping[str, Placement]
    logger: logging.Logger | logging.LoggerAdapter[logging.Logger]

    def run(self, progress: Callable[[Sequence[Assignment]], None]) -> list[Assignment]:
        """Return the shards once each has finished or is lost. On an error, cancel the rest."""
        assignments = [
            Assignment(Attempt(name, index), time.monotonic())
            for name, target in self.order.targets.items()
            for index in range(target.shards)
        ]
        try:
            # Retry a request only once: Prefect backs off for minutes, while agents stand idle.
            with temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 1}):
                self._follow(assignments, progress)
        finally:
            # Find the runs by tag, since a signal can come between creating one and noting its id.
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
        snapshot = None
        while True:
            try:
                # List the agents again at once if a shard ended or moved, as that frees one.
                before, snapshot = snapshot, [(a.open, a.attempt) for a in assignments]
                if snapshot != before or time.monotonic() - answered >= _LIST_AGENTS_SECONDS:
                    agents = {agent.name: agent for agent in read_agents(self.client)}
                    gap, answered = time.monotonic() - answered, time.monotonic()
                    if gap > _GAP_SECONDS:
                        trusted_from = answered + min(_RECOVERY_SECONDS, 3 * gap)
                self._step(assignments, agents, answered >= trusted_from)
                progress(assignments)
            except httpx.HTTPError:
                snapshot = None
                if time.monotonic() - answered > _OUTAGE_SECONDS:
                    raise
            if not any(assignment.open for assignment in assignments):
                return
            time.sleep(_POLL_SECONDS)

    def _step(
        self, assignments: Sequence[Assignment], agents: dict[str, Agent], trusted: bool
    ) -> None:
        """Check the shards that were sent, and offer the others.

        ``trusted`` is false just after an outage, when an agent that looks offline may be alive.
        """
        if sent := {a.flow_run: a for a in assignments if a.open and a.flow_run}:
            runs = {run.id: run for run in find_runs(self.client, id={"any_": list(sent)})}
            for run_id, assignment in sent.items():
                agent = agents.get(assignment.agent or "")
                gone = trusted and (agent is None or agent.state == "offline")
                self._check(assignment, runs.get(run_id), gone)
        any_running = any(a.started_at is not None for a in sent.values())
        for assignment in assignments:
            if any_running:  # Time spent behind this run's own shards does not count as waiting.
                assignment.waiting_since = time.monotonic()
            if assignment.open and assignment.flow_run is None:
                self._offer(assignment, agents, trusted)

    def _check(self, assignment: Assignment, run: FlowRun | None, agent_gone: bool) -> None:
        if run is None or run.state is None:
            self._record_failure(assignment, "its flow run was deleted", final=True)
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
            if state.name == UNMATCHED:
                assignment.unmatched = state.message or UNMATCHED
            final = state.name in (REFUSED, UNMATCHED) or state.is_cancelled()
            self._record_failure(assignment, state.message or f"it was {state.name}".lower(), final)
        elif elapsed > self.settings.shard_timeout:
            reason = f"it ran past the shard_timeout of {self.settings.shard_timeout:g} s"
            cancel(self.client, run.id, reason)
            self._record_failure(assignment, reason, final=True)
        elif agent_gone or (state.is_pending() and elapsed > _START_SECONDS):
            reason = "the agent stopped answering" if agent_gone else "it did not start"
            mark_crashed(self.client, run.id, reason)
            self._record_failure(assignment, reason)
        elif state.is_scheduled() and now - assignment.sent_at > _PICKUP_SECONDS:
            # Another run took the agent first, or its queue was paused.
            cancel(self.client, run.id, "the agent did not take it")
            assignment.take_back()

    def _record_failure(self, assignment: Assignment, reason: str, final: bool = False) -> None:
        assignment.failures.append(
            f"on {assignment.agent}, {reason}" if assignment.agent else reason
        )
        self.logger.warning("%s: %s", self._name(assignment), assignment.failures[-1])
        assignment.take_back()
        assignment.lost = final or len(assignment.failures) >= _MOST_ATTEMPTS

    def _offer(self, assignment: Assignment, agents: dict[str, Agent], trusted: bool) -> None:
        """Send the shard to an idle agent that suits it, or give it up if none can be expected.

        It is never queued on a busy agent, where it would stay even if another came free.
        """
        placement = self.placements[assignment.attempt.target]
        suitable = [
            agent
            for agent in agents.values()
            if agent.takes_work and placement.admits(agent) and agent.name not in assignment.unfit
        ]
        untried = [agent for agent in suitable if agent.name not in assignment.tried]
        if time.monotonic() - assignment.waiting_since > self.settings.queue_timeout:
            reason = f"no agent came free in the queue_timeout of {self.settings.queue_timeout:g} s"
            self._record_failure(assignment, reason, final=True)
        elif idle := [agent for agent in untried or suitable if agent.state == "idle"]:
            self._send(assignment, idle[0].name)
            agents[idle[0].name] = replace(idle[0], state="busy")
        elif not suitable and trusted:
            reason = "no other live agent has the target's labels and hardware"
            self._record_failure(assignment, reason, final=True)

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
        # Take the agent from the answer: a repeated request returns the first request's run.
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
