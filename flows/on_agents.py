"""The whole pipeline, as a deployment runs it. This side runs none of the repository's code."""

import contextlib
import dataclasses
import os
import shutil

from benchgate.errors import BenchgateError
from benchgate.execution.workspace import Workspace
from benchgate.fleet.collecting import nothing_measured, require_whole
from benchgate.fleet.orders import Order
from benchgate.fleet.settings import Settings
from benchgate.pipeline.ending import Ending
from benchgate.pipeline.publishing import gate, tell_github
from benchgate.records.run import Run
from benchgate.tasks.dispatch import collect, dispatch
from benchgate.tasks.merge import merge
from benchgate.tasks.report import report
from benchgate.tasks.scribe import log_to_scribe


def bench_on_agents(order: Order, settings: Settings, pull_request: int = 0) -> Ending:
    # Some of the cases are no verdict on a pull request, and must not replace one.
    commented = os.environ.get("GITHUB_TOKEN") and pull_request and not order.keywords
    job = dataclasses.replace(order.job(settings), pull_request=pull_request if commented else None)
    workspace = Workspace.of(order.info, job)
    try:
        return _publish(workspace, collect(order, dispatch(order, settings), settings))
    except BenchgateError as error:
        # Otherwise the comment on the last push would stand for this one.
        with contextlib.suppress(BenchgateError):
            tell_github(workspace, nothing_measured(order, str(error)), error.exit_code)
        raise
    finally:
        shutil.rmtree(workspace.folder)


def _publish(workspace: Workspace, run: Run) -> Ending:
    ending = Ending(run, gate(workspace, run))
    ending.attempt(lambda: require_whole(run))
    ending.results = ending.attempt(lambda: merge(workspace, [s.attempt for s in run.shards]))
    ending.attempt(lambda: report(workspace, run, ending.exit_code))
    ending.scribe = ending.attempt(lambda: log_to_scribe(workspace, run))
    return ending
