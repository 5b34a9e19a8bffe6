"""The control worker's part of a deployed run. It runs none of the repository's code."""

import dataclasses
import shlex

from benchgate.errors import InfrastructureError
from benchgate.execution.workspace.folder import Workspace
from benchgate.fleet.orders import Order
from benchgate.fleet.settings import Settings
from benchgate.flows.bench import publish
from benchgate.pipeline.commenting import report_abort
from benchgate.pipeline.outcome import RunOutcome
from benchgate.tasks.fleet import collect, dispatch
from benchgate.tasks.publishing import log_patiently


def bench_on_agents(
    order: Order, settings: Settings, pull_request: int | None = None
) -> RunOutcome:
    """Have agents measure the order's shards, then publish them as one run."""
    job = dataclasses.replace(order.job(settings), pull_request=pull_request)
    remedy = (
        f"To finish it: benchgate publish {order.info.id} --store {shlex.quote(settings.store)}"
    )
    with report_abort(pull_request, lambda: order.identify(settings), interruptions=False):
        assignments = dispatch(order, settings)
        try:
            run = collect(order, assignments, settings)
        except InfrastructureError as error:
            raise InfrastructureError(f"{error}. {remedy}") from None
        outcome = publish(Workspace(order.info, job), run, to_scribe=log_patiently)
    if outcome.results is None:
        outcome.note(InfrastructureError(remedy))
    return outcome
