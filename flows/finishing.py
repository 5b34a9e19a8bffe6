"""What ``benchgate publish`` does with one run that was measured but not delivered."""

from benchgate.errors import ExitCode, InputError
from benchgate.execution.workspace.folder import Workspace
from benchgate.execution.workspace.journal import read_record
from benchgate.fleet.collecting import collect_uploaded, merged_location
from benchgate.fleet.orders import Order, has_order, read_order
from benchgate.flows.bench import publish
from benchgate.pipeline.outcome import RunOutcome
from benchgate.pipeline.publishing import consolidate, spool, staged_run
from benchgate.records.job import Job
from benchgate.records.run import Run, Shard
from benchgate.store.location import Store, open_store


class UnfinishedError(InputError):
    """The run stopped before it had results to publish."""


def finish(run_id: str, store_url: str | None, even_if_stored: bool) -> RunOutcome:
    """Publish the local run of this id, or else the deployed run of this id in the store."""
    try:
        workspace = Workspace.open(run_id).with_store(store_url)
    except InputError:
        if not has_order(run_id, store := open_store(store_url)):
            raise
        return _finish_deployed(read_order(run_id, store), store)
    with workspace.claimed():
        if not workspace.is_marked("consolidated"):
            consolidate(workspace, _saved_verdicts(workspace))
        to_store = even_if_stored or not workspace.is_marked("published")
        run = staged_run(workspace)
        # Only queue the scribe entries. The command then sends those of all the runs together.
        return publish(workspace, run, to_store=to_store, to_github=False, to_scribe=spool)


def _saved_verdicts(workspace: Workspace) -> Shard:
    """Return what a comparison saved before it stopped. Refuse any other run that stopped."""
    run_id = workspace.info.id
    if not workspace.job.sides:
        raise UnfinishedError(f"{run_id} did not finish; run `benchgate run --resume {run_id}`")
    if not workspace.verdicts.exists():
        raise UnfinishedError(f"{run_id} stopped before its verdicts; compare again")
    return read_record(workspace.verdicts, Shard)


def _finish_deployed(order: Order, store: Store) -> RunOutcome:
    """Store what agents uploaded. The control worker may have told GitHub and scribe already."""
    if location := merged_location(order.info.id, store):
        return RunOutcome(Run(order.info, ()), ExitCode.OK, location)
    workspace = Workspace(order.info, Job(store=store.url))
    return publish(workspace, collect_uploaded(order, store), to_github=False, to_scribe=None)
