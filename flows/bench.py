"""The pipeline. Everything that stores a run goes through these two functions.

    measure:  capture ► expand ► execute ► consolidate
    publish:  upload ► merge ► report ► scribe

``benchgate run`` and ``pr`` call one after the other, and so does the flow ``bench`` (``local``).
A deployment measures on agents (``shard``), and publishes on the control worker (``on_agents``).
``benchgate publish`` repeats the second for a run that was not delivered (``finishing``).
A stage is a function of ``pipeline``, wrapped in ``tasks`` to be a Prefect task inside a flow run.
"""

from collections.abc import Callable
from typing import Any

from benchgate.execution.workspace.folder import Workspace
from benchgate.pipeline.outcome import RunOutcome, gate
from benchgate.pipeline.resolving import supervise
from benchgate.records.run import Progress, Run, Shard
from benchgate.tasks.measuring import capture_environment, consolidate, execute, expand_suite
from benchgate.tasks.publishing import REPORT_ARTIFACT, log_to_scribe, merge, report, upload


def measure(workspace: Workspace, progress: Progress, announce: Callable[[Shard], None]) -> Run:
    """Measure one shard on this machine, and write its records into the workspace.

    ``announce`` is called with the results as soon as they are known.
    """
    with supervise(workspace) as supervisor:
        environments = capture_environment(supervisor)
        expansion = expand_suite(supervisor)
        shard = execute(supervisor, environments, expansion, progress, announce)
    consolidate(workspace, shard)
    return Run(workspace.info, (shard,))


def publish(
    workspace: Workspace,
    run: Run,
    *,
    to_store: bool = True,
    to_github: bool = True,
    to_scribe: Callable[[Workspace, Run], str | None] | None = log_to_scribe,
    artifact: str = REPORT_ARTIFACT,
) -> RunOutcome:
    """Send a measured run to each destination. One that fails does not hold up the others."""
    outcome = RunOutcome(run, gate(workspace, run))
    if to_store:
        with outcome.noting_errors():
            if workspace.is_marked("consolidated"):  # Otherwise agents measured and uploaded it.
                upload(workspace)
            outcome.results = merge(workspace, run)
    if to_github:  # Before scribe, whose failure must not change the status of the commit.
        with outcome.noting_errors():
            report(workspace, run, outcome.exit_code, artifact)
    if to_scribe:
        with outcome.noting_errors():
            outcome.scribe = to_scribe(workspace, run)
    return outcome


def __getattr__(name: str) -> Any:
    """Return the Prefect flow ``bench``. Importing Prefect takes seconds, so it waits for this."""
    if name != "bench":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from benchgate.flows.local import bench

    return bench
