import os

import pytest

from benchgate.errors import InfrastructureError, InputError
from benchgate.execution.workspace.folder import new_run
from benchgate.fleet.agents import Agent, Machine
from benchgate.fleet.joining import confine_to
from benchgate.fleet.orders import Order
from benchgate.fleet.placement import place_targets
from benchgate.records.environment import Gpu
from benchgate.records.suite import Target
from benchgate.store.location import open_store


def agent(name, card, state="idle"):
    return Agent(name, Machine(("cuda", card), f"print-{card}", card.upper(), name), state)


@pytest.fixture
def chosen(tmp_path):
    def chosen(agents, compares=False):
        order = Order(new_run("suite", compares), "smoke", {"gpu": Target(("cuda",))})
        placement = place_targets(order, agents, open_store(str(tmp_path)))["gpu"]
        return [each.name for each in agents if placement.admits(each)]

    return chosen


def test_a_target_s_shards_all_go_to_the_commonest_hardware(chosen):
    assert chosen([agent("a", "a100"), agent("b", "h100"), agent("c", "h100")]) == ["b", "c"]


def test_a_history_stays_on_its_hardware_when_other_agents_join(chosen):
    chosen([agent("a", "a100")])
    assert chosen([agent("a", "a100", "busy"), agent("b", "h100"), agent("c", "h100")]) == ["a"]


def test_a_history_waits_for_its_hardware_but_a_comparison_takes_another(chosen):
    chosen([agent("a", "a100")])
    agents = [agent("a", "a100", "offline"), agent("b", "h100")]
    assert chosen(agents, compares=True) == ["b"]
    with pytest.raises(InfrastructureError, match="is on A100, but a is offline"):
        chosen(agents)


def test_a_history_moves_once_its_agents_are_removed(chosen):
    chosen([agent("a", "a100")])
    assert chosen([agent("b", "h100")]) == ["b"]
    assert chosen([agent("a", "a100"), agent("b", "h100")]) == ["b"]


def test_paused_and_dead_agents_serve_no_label(chosen):
    with pytest.raises(InfrastructureError, match=r"a \(paused\) has cuda, a100; b \(offline\)"):
        chosen([agent("a", "a100", "paused"), agent("b", "h100", "offline")])


def test_an_agent_for_one_gpu_sees_only_it_and_has_cores_of_its_own(monkeypatch):
    pinned = []
    monkeypatch.setattr(os, "environ", {"HIP_VISIBLE_DEVICES": "0"})
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)))
    monkeypatch.setattr(os, "sched_setaffinity", lambda _, cores: pinned.append(cores))
    gpus = [Gpu("nvidia", index, "H100", f"GPU-{index}") for index in range(2)]
    confine_to(gpus, 0)
    confine_to(gpus, 1)
    assert os.environ["CUDA_VISIBLE_DEVICES"] == "GPU-1"
    assert pinned == [[0, 2, 4, 6], [1, 3, 5, 7]]
    with pytest.raises(InputError, match=r"no GPU 2 here.*1 \(H100\)"):
        confine_to(gpus, 2)


def test_an_amd_card_is_named_by_uuid_and_gets_the_cores_of_its_numa_node(monkeypatch):
    pinned = []
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(4)))
    monkeypatch.setattr(os, "sched_setaffinity", lambda _, cores: pinned.append(cores))
    confine_to([Gpu("amd", n, "MI300X", f"GPU-{n}", cores=(2 * n, 2 * n + 1)) for n in (0, 1)], 1)
    assert (os.environ, pinned) == ({"ROCR_VISIBLE_DEVICES": "GPU-1"}, [[2, 3]])


def test_a_suite_with_ranks_goes_to_hardware_with_a_gpu_for_each(tmp_path):
    big = Agent("c", Machine(("cuda", "2gpus"), "two", "two H100", "c"), "idle")
    order = Order(new_run("suite", True), "smoke", {"gpu": Target(("cuda",))}, ranks=2)
    agents = [agent("a", "h100"), agent("b", "h100"), big]
    assert place_targets(order, agents, open_store(str(tmp_path)))["gpu"].fingerprint == "two"
