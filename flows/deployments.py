"""The deployments of ``bench``. Each is a function of its own, so that each has its own form."""

import os
from typing import Annotated, Any

from prefect import Flow, State, flow
from prefect.runtime import flow_run
from prefect.states import Cancelled
from pydantic import BeforeValidator, Field

from benchgate.fleet.api import SHARD_DEPLOYMENT, connect, deployed_settings
from benchgate.fleet.orders import Request, guess_order
from benchgate.fleet.runs import cancel_older, is_overtaken
from benchgate.fleet.settings import read_labels
from benchgate.flows.nightly import bench_night
from benchgate.flows.on_agents import bench_on_agents
from benchgate.flows.shard import agent_shard
from benchgate.flows.states import deployed, final_state, hide_our_tracebacks
from benchgate.pipeline.commenting import report_abort
from benchgate.tasks.fleet import resolve

hide_our_tracebacks()  # On import, since Prefect checks parameters before it calls a flow.


def _as_text(value: object) -> object:
    """Return a parameter as the text that was typed. Prefect reads it as JSON if it can."""
    if isinstance(value, bool) or not isinstance(value, int | str):
        raise ValueError("""this was not read as text; quote it, as in -p head='"12e4567"'""")
    if "\0" in str(value):
        raise ValueError("this holds a NUL character; remove it")
    return str(value).strip()


def _as_words(value: object) -> object:
    return " ".join(map(str, value)) if isinstance(value, list) else value


Text = Annotated[str, BeforeValidator(_as_text)]
Words = Annotated[Text, BeforeValidator(_as_words)]


@flow(name="bench", persist_result=False)
@deployed
def nightly() -> State[Any]:
    """Measure the head of the deployed branch, and announce what has regressed since last night."""
    with connect() as client:
        if is_overtaken(client, flow_run.id):
            return Cancelled(message="this night was missed, and a later one is due")
    return final_state(bench_night(deployed_settings()))


@flow(name="bench", persist_result=False)
@deployed
def pull_request(
    pr: Annotated[int, Field(ge=0)] = 0,
    head: Text = "",
    base: Text = "",
    suite: Text = "",
    filter: Text = "",
    changed: bool = False,
) -> State[Any]:
    """Say whether head is slower than base. By default they are the branch's tip and its parent.

    Args:
        pr: The number of a pull request, whose head is fetched. 0 is none.
        head: A branch, tag or commit. Empty is the pull request's head, or the branch's tip.
        base: Head is compared with its merge base with this. Empty is the deployed branch.
        suite: A shipped suite's name, or a .yaml or .py file in the repository.
        filter: Run only the cases whose name contains this.
        changed: Measure only the cases that run a changed file.
    """
    if pr:
        with connect() as client:
            if not cancel_older(client, flow_run.id):
                return Cancelled(message="there is a newer run for the same pull request")
    request = Request(suite, head, True, base, pr, (filter,) if filter else (), changed=changed)
    settings = deployed_settings()
    # A filtered run does not comment: a verdict on some cases must not replace one on them all.
    commented = pr if pr and not filter and os.environ.get("GITHUB_TOKEN") else None
    with report_abort(
        commented, lambda: guess_order(request, settings).identify(settings), interruptions=False
    ):
        order = resolve(request, settings)
    return final_state(bench_on_agents(order, settings, commented))


@flow(name="bench", persist_result=False)
@deployed
def adhoc(suite: Text = "", ref: Text = "", filter: Text = "", labels: Words = "") -> State[Any]:
    """Measure any suite at any commit, on the agents that you choose.

    Args:
        suite: A shipped suite's name, or a .yaml or .py file in the repository.
        ref: A branch, tag or commit. Empty is the deployed branch.
        filter: Run only the cases whose name contains this.
        labels: What the agent must have, such as "cuda, h100". Empty is the suite's targets.
    """
    request = Request(suite, ref, keywords=(filter,) if filter else (), labels=read_labels(labels))
    settings = deployed_settings()
    return final_state(bench_on_agents(resolve(request, settings), settings))


DEPLOYMENTS: dict[str, Flow[..., Any]] = {
    "bench/nightly": nightly,
    "bench/pr": pull_request,
    "bench/adhoc": adhoc,
    SHARD_DEPLOYMENT: agent_shard,
}
