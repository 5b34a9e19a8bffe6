"""The whole pipeline, as a deployment runs it. This side runs none of the repository's code."""

import dataclasses
import shlex
import shutil

from benchgate.errors import InfrastructureError
from benchgate.execution.workspace.folder import Workspace
from benchgate.fleet.collecting import require_whole
from benchgate.fleet.orders import Order
from benchgate.fleet.settings import Settings
from benchgate.fleet.stopping import report_abort
from benchgate.pipeline.outcome import RunOutcome
from benchgate.pipeline.publishing import gate
from benchgate.records.run import Run
from benchgate.tasks.dispatch import collect, dispatch
from benchgate.tasks.merge import merge
from benchgate.tasks.report import report
from benchgate.tasks.scribe import log_patiently


def bench_on_agents(
    order: Order, settings: Settings, pull_request: int | None = None
) -> RunOutcome:
    remedy = (
        f"To finish it: benchgate publish {order.info.id} --store {shlex.quote(settings.store)}"
    )
    with report_abort(pull_request, settings, lambda: order):
        assignments = dispatch(order, settings)
        try:
            run = collect(order, assignments, settings)
        except InfrastructureError as error:
            raise InfrastructureError(f"{error}. {remedy}") from None
    job = dataclasses.replace(order.job(settings), pull_request=pull_request)
    workspace = Workspace.of(order.info, job)
    try:
        ending = _publish(workspace, run)
    finally:
        shutil.rmtree(workspace.folder)
    if ending.results is None:
        ending.problems.append(remedy)
    return ending


def _publish(workspace: Workspace, run: Run) -> RunOutcome:
    ending = RunOutcome(run, gate(workspace, run))
    ending.try_step(lambda: require_whole(run))
    ending.results = ending.try_step(lambda: merge(workspace, [s.attempt for s in run.shards]))
    ending.try_step(lambda: report(workspace, run, ending.exit_code))
    ending.try_step(lambda: log_patiently(workspace, run))
    return ending
