"""The whole pipeline, as a deployment runs it. This side runs none of the repository's code."""

import dataclasses
import os
import shutil

from benchgate.execution.workspace import Workspace
from benchgate.fleet.collecting import require_whole
from benchgate.fleet.orders import Order
from benchgate.fleet.settings import Settings
from benchgate.pipeline.ending import Ending
from benchgate.pipeline.publishing import gate
from benchgate.tasks.dispatch import collect, dispatch
from benchgate.tasks.merge import merge
from benchgate.tasks.report import report
from benchgate.tasks.scribe import log_to_scribe


def bench_on_agents(order: Order, settings: Settings, pull_request: int = 0) -> Ending:
    run = collect(order, dispatch(order, settings), settings)

    commented = pull_request if os.environ.get("GITHUB_TOKEN") else None
    job = dataclasses.replace(order.job(settings), pull_request=commented or None)
    workspace = Workspace.of(order.info, job)
    ending = Ending(run, gate(workspace, run))
    ending.attempt(lambda: require_whole(run))
    ending.results = ending.attempt(lambda: merge(workspace, [s.attempt for s in run.shards]))
    ending.attempt(lambda: report(workspace, run, ending.exit_code))
    ending.scribe = ending.attempt(lambda: log_to_scribe(workspace, run))
    shutil.rmtree(workspace.folder)
    return ending
