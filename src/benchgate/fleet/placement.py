"""Which agents may run a target: those with its labels, and all of one kind of hardware."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from benchgate.errors import InfrastructureError, nearest
from benchgate.fleet.agents import Agent
from benchgate.fleet.orders import Order
from benchgate.store.documents import decode_document, encode_document, stamp
from benchgate.store.location import Store


@dataclass(frozen=True)
class Placement:
    labels: tuple[str, ...]
    fingerprint: str

    def admits(self, agent: Agent) -> bool:
        return _has_labels(agent, self.labels) and agent.machine.fingerprint == self.fingerprint


@dataclass(frozen=True)
class _TargetRecord:
    """The stored record of the hardware that a target's history was measured on."""

    fingerprint: str


def place(
    name: str,
    labels: tuple[str, ...],
    agents: Sequence[Agent],
    usual: str | None,
    for_history: bool,
    ranks: int = 0,
) -> Placement:
    """Choose a target's hardware: its ``usual`` fingerprint, or else the commonest on offer.

    Where it has a choice, it prefers hardware with at least ``ranks`` GPUs. A run ``for_history``
    does not change hardware while agents with the usual one are merely offline or paused: it fails.
    """
    matching = [agent for agent in agents if _has_labels(agent, labels)]
    kinds = Counter(agent.machine.fingerprint for agent in matching if agent.takes_work)
    if not kinds:
        offered = {label for agent in agents for label in agent.machine.labels}
        guesses = "".join(
            f"{q} " for w in labels if w not in offered and (q := nearest(w, offered))
        )
        raise InfrastructureError(
            f'no live agent has the labels of the target "{name}" ({", ".join(labels) or "any"}); '
            f"{guesses}{_on_offer(agents)}"
        )
    if usual is not None and usual in kinds:
        return Placement(labels, usual)
    if for_history and (away := [a for a in matching if a.machine.fingerprint == usual]):
        raise InfrastructureError(
            f'the history of the target "{name}" is on {away[0].machine.hardware}, but '
            f"{', '.join(f'{agent.name} is {agent.state}' for agent in away)}; start it, or delete "
            "its work queue to begin a history on other hardware"
        )
    enough = {a.machine.fingerprint for a in matching if f"{ranks}gpus" in a.machine.labels}
    return Placement(labels, min(kinds, key=lambda kind: (kind not in enough, -kinds[kind], kind)))


def place_targets(order: Order, agents: Sequence[Agent], store: Store) -> dict[str, Placement]:
    """Place each target. A run that enters the history stores its choice for later runs."""
    stamp(store)
    for_history = order.info.mode == "run"
    known = store.files("targets")
    placements = {}
    for name, target in order.targets.items():
        if order.fingerprint:
            placements[name] = Placement(target.labels, order.fingerprint)
            continue
        identity = {"suite": order.info.suite, "target": name, "labels": sorted(target.labels)}
        file = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16] + ".json"
        usual = _read_fingerprint(store, f"targets/{file}") if file in known else None
        placements[name] = placement = place(
            name, target.labels, agents, usual, for_history, order.ranks
        )
        if for_history and placement.fingerprint != usual:
            record = identity | {"fingerprint": placement.fingerprint}
            store.write(f"targets/{file}", encode_document(record))
    return placements


def _read_fingerprint(store: Store, key: str) -> str:
    advice = "remove it, and the next run fixes its hardware anew"
    return decode_document(store.read(key), _TargetRecord, f"{store.url}/{key}", advice).fingerprint


def _has_labels(agent: Agent, labels: Sequence[str]) -> bool:
    return set(labels) <= set(agent.machine.labels)


def _on_offer(agents: Sequence[Agent]) -> str:
    offers = [
        f"{agent.name}{'' if agent.takes_work else f' ({agent.state})'} has "
        + ", ".join(agent.machine.labels)
        for agent in agents
    ]
    if not offers:
        return "no agent has joined: start one with `benchgate agent`"
    return (
        f"{'; '.join(offers)}. Change the labels, or start an agent with `benchgate agent --label`"
    )
