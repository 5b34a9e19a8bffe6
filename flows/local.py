"""The flow ``bench``, which runs the pipeline on this machine. ``--prefect`` calls it."""

from typing import Any

from prefect import State, flow

from benchgate.flows.bench import publish
from benchgate.flows.shard import shard
from benchgate.flows.states import final_state
from benchgate.pipeline.publishing import staged_run
from benchgate.records.job import Job, Sides
from benchgate.records.suite import Selection
from benchgate.tasks.measuring import resolve


# The store and the interpreter are no parameters: whoever may start a flow run must not thereby
# choose what program runs, or where results go. The command line passes them through ``run_id``.
@flow(name="bench", persist_result=False)
def bench(
    suite: str = "smoke",
    keywords: list[str] | None = None,
    base: str = "",
    head: str = "",
    strict: bool = False,
    run_id: str = "",
) -> State[Any]:
    """Measure a suite, or compare two commits on it, and publish the results.

    Args:
        suite: A shipped suite's name, a .py file or a YAML file.
        keywords: Run only the cases whose name contains one of these.
        base: Compare with the merge base of this ref. Empty compares nothing.
        head: The ref to compare. Empty is the working tree.
        strict: Fail on an inconclusive verdict too.
        run_id: A run that a command has set up in this folder, to use in place of all the above.
    """
    sides = Sides(base or None, head or None) if base or head else None
    selection = Selection(tuple(keywords or ()))
    job = Job(suite, selection, sides=sides, strict=strict, judged_by_base=sides is not None)
    workspace = resolve(job, run_id)
    with workspace.claimed():
        shard(workspace.info.id)
        outcome = publish(workspace, staged_run(workspace))
        outcome.save(workspace)
    return final_state(outcome)
