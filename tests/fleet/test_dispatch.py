"""Deadlines and outages, against a clock that is faked and agents that are absent."""

import logging
import uuid
from types import SimpleNamespace

import pytest
from prefect.states import Cancelled, Completed, Failed, Running, Scheduled

from benchgate.execution.workspace.folder import new_run
from benchgate.fleet import dispatch
from benchgate.fleet.agents import Agent, Machine
from benchgate.fleet.orders import Order
from benchgate.fleet.placement import Placement
from benchgate.fleet.settings import Settings
from benchgate.records.suite import Target


class World:
    """Each agent takes a shard at once, and its ``script`` gives the state after so long."""

    def __init__(self, monkeypatch):
        self.now, self.runs, self.scripts = 1.0, [], {}
        self.states = lambda name: None
        clock = SimpleNamespace(monotonic=lambda: self.now, sleep=self.sleep)
        for name, value in {
            "time": clock,
            "read_agents": self.agents,
            "run_deployment": self.send,
            "find_runs": self.find,
            "cancel": self.end,
            "mark_crashed": self.end,
        }.items():
            monkeypatch.setattr(dispatch, name, value)

    def sleep(self, seconds):
        self.now += seconds

    def send(self, _, work_queue_name, **__):
        run = SimpleNamespace(
            id=uuid.uuid4(), work_queue_name=work_queue_name, at=self.now, state=Scheduled()
        )
        self.runs.append(run)
        return run

    def find(self, *_, **__):
        for run in self.runs:
            if not run.state.is_final():
                run.state = self.scripts[run.work_queue_name](self.now - run.at)
        return self.runs

    def end(self, _, run_id, reason):
        run = next(run for run in self.runs if run.id == run_id)
        if not run.state.is_final():
            run.state = Cancelled(message=reason)

    def agents(self, _):
        busy = {run.work_queue_name for run in self.runs if not run.state.is_final()}
        machine = Machine((), "print", "", "")
        return [
            Agent(name, machine, self.states(name) or ("busy" if name in busy else "idle"))
            for name in self.scripts
        ]

    def dispatch(self, shards=1, **settings):
        order = Order(new_run("suite", False), "smoke", {"t": Target(shards=shards)})
        placements = {"t": Placement((), "print")}
        dispatcher = dispatch.Dispatcher(
            None, order, Settings(**settings), placements, logging.root
        )
        assignments = dispatcher.run(lambda _: None)
        assert all(run.state.is_final() for run in self.runs)
        return assignments


@pytest.fixture
def world(monkeypatch):
    return World(monkeypatch)


def takes(seconds):
    return lambda elapsed: Completed() if elapsed > seconds else Running()


def test_waiting_behind_the_run_s_own_shards_is_not_a_timeout(world):
    world.scripts = {"a": takes(100)}
    assert all(assignment.finished for assignment in world.dispatch(shards=5, queue_timeout=150))


@pytest.mark.parametrize(
    ("script", "state", "reason"),
    [
        (takes(10), "busy", "queue_timeout of 200 s"),
        (lambda _: Scheduled(), None, "queue_timeout of 200 s"),
        (takes(1e9), None, "shard_timeout of 300 s"),
    ],
)
def test_nothing_waits_without_a_deadline(world, script, state, reason):
    world.scripts, world.states = {"a": script}, lambda _: state
    (assignment,) = world.dispatch(queue_timeout=200, shard_timeout=300)
    assert assignment.lost
    assert reason in assignment.failures[-1]


def test_a_shard_that_an_agent_does_not_take_goes_to_another(world):
    world.scripts = {"a": lambda _: Scheduled(), "b": takes(10)}
    (assignment,) = world.dispatch()
    assert (assignment.finished, assignment.agent, assignment.failures) == (True, "b", [])


def test_an_agent_s_own_failure_is_tried_elsewhere_but_bad_input_is_not(world):
    world.scripts = {"a": lambda _: Failed(message="no disk"), "b": takes(10)}
    assert world.dispatch()[0].finished
    world.scripts["a"] = lambda _: Failed(name=dispatch.REFUSED, message="bad suite")
    assert world.dispatch()[0].failures == ["on a, bad suite"]


def test_an_agent_that_looks_dead_just_after_an_outage_keeps_its_shard(world):
    def state(_):
        if 20 < world.now < 45:
            world.now = 45  # The client retries until the server is back.
        return "offline" if 45 <= world.now < 75 else None

    world.scripts, world.states = {"a": takes(100)}, state
    (assignment,) = world.dispatch()
    assert (assignment.finished, assignment.failures) == (True, [])
