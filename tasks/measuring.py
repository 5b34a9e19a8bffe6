"""The stages that take a job to one shard's records on the local disk."""

from benchgate.errors import InputError
from benchgate.execution.processes.supervisor import Supervisor
from benchgate.execution.workspace.folder import Workspace
from benchgate.pipeline import expanding, measuring, publishing, resolving
from benchgate.records.environment import Environment
from benchgate.records.job import Job
from benchgate.records.result import Side
from benchgate.tasks.stage import log, stage


@stage()
def resolve(job: Job, run_id: str) -> Workspace:
    """Return the local run ``run_id``, or a new run of ``job`` if that is empty."""
    workspace = Workspace.open(run_id) if run_id else resolving.resolve(job)
    # Never compare twice under one id, or post an old verdict over a newer one.
    if run_id and (workspace.info.id != run_id or workspace.verdicts.exists()):
        raise InputError(f'"{run_id}" is not a run that waits to be measured; leave run_id empty')
    log(f"Run {workspace.info.id} of the suite {workspace.info.suite}")
    return workspace


@stage()
def capture_environment(supervisor: Supervisor) -> dict[Side, Environment]:
    environments = expanding.capture(supervisor)
    head = environments["head"]
    log(f"torch {head.software.torch}; labels: {', '.join(head.labels)}")
    return environments


@stage()
def expand_suite(supervisor: Supervisor) -> expanding.Expansion:
    expansion = expanding.expand(supervisor)
    log(f"{len(expansion.cases)} cases")
    return expansion


execute = stage()(measuring.execute)
consolidate = stage()(publishing.consolidate)
