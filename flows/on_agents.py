"""The control worker's part of a deployed run. It runs none of the repository's code."""

import dataclasses
import functools
import shlex

from benchgate.errors import InfrastructureError, InputError
from benchgate.execution.workspace.folder import Workspace
from benchgate.fleet.orders import Order
from benchgate.fleet.settings import Settings
from benchgate.flows.bench import publish
from benchgate.pipeline.commenting import report_abort
from benchgate.pipeline.outcome import RunOutcome
from benchgate.tasks.fleet import collect, dispatch
from benchgate.tasks.publishing import REPORT_ARTIFACT, log_to_scribe


def bench_on_agents(
    order: Order,
    settings: Settings,
    pull_request: int | None = None,
    artifact: str = REPORT_ARTIFACT,
) -> RunOutcome:
    """Have agents measure the order's shards, then publish them as one run."""
    job = dataclasses.replace(order.job(settings), pull_request=pull_request)
    remedy = (
        f"To finish it: benchgate publish {order.info.id} --store {shlex.quote(settings.store)}"
    )
    # Wait for a slow scribe endpoint, since the control worker holds up no machine.
    to_scribe = functools.partial(log_to_scribe, patient=True)
    with report_abort(pull_request, lambda: order.identify(settings), interruptions=False):
        assignments = dispatch(order, settings)
        # A mistyped filter is the request's fault, and no result that the history should keep.
        if all(assignment.unmatched for assignment in assignments):
            raise InputError(assignments[0].unmatched)
        try:
            run = collect(order, assignments, settings)
        except InfrastructureError as error:
            raise InfrastructureError(f"{error}. {remedy}") from None
        outcome = publish(Workspace(order.info, job), run, to_scribe=to_scribe, artifact=artifact)
    if outcome.results is None:
        outcome.errors.append(InfrastructureError(remedy))
    return outcome
