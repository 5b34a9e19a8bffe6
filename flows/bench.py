"""The whole pipeline, on this machine. ``on_agents`` has it for a fleet.

resolve ► shard [ capture ► expand ► execute ► consolidate ► upload ] ► merge ► report ► scribe
"""

from typing import Any

from prefect import State, flow

from benchgate.flows.shard import shard
from benchgate.pipeline.outcome import RunOutcome
from benchgate.pipeline.publishing import gate, staged_run
from benchgate.records.job import Job, Sides
from benchgate.records.suite import Selection
from benchgate.tasks.merge import merge
from benchgate.tasks.report import report
from benchgate.tasks.resolve import conclude, resolve
from benchgate.tasks.scribe import log_to_scribe


@flow(name="bench", persist_result=False)
def bench(
    suite: str = "smoke",
    keywords: list[str] | None = None,
    base: str = "",
    head: str = "",
    strict: bool = False,
) -> State[Any]:
    """Measure a suite, or compare two commits on it, and publish the results.

    Args:
        suite: A shipped suite's name, a .py file or a YAML file.
        keywords: Run only the cases whose name contains one of these.
        base: Compare with the merge base of this ref. Empty compares nothing.
        head: The ref to compare. Empty is the working tree.
        strict: Fail on an inconclusive verdict too.
    """
    sides = Sides(base or None, head or None) if base or head else None
    workspace = resolve(Job(suite, Selection(tuple(keywords or ())), sides=sides, strict=strict))

    measured = shard(workspace.info.id, return_state=True)
    if not workspace.is_marked("consolidated"):
        measured.result()  # Nothing was measured: fail with the shard's own error.

    run = staged_run(workspace)
    ending = RunOutcome(run, gate(workspace, run))
    # From here on, a step that fails is noted in the ending, and the others still run.
    ending.try_step(measured.result)  # The shard's upload.
    if measured.is_completed():
        ending.results = ending.try_step(lambda: merge(workspace))
    ending.try_step(lambda: report(workspace, run, ending.exit_code))
    ending.scribe = ending.try_step(lambda: log_to_scribe(workspace, run))
    return conclude(ending)
