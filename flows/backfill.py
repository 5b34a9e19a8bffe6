"""A backfill: each old commit goes through the pipeline alone, and then against the one before."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from benchgate.errors import BenchgateError, ExitCode, InfrastructureError
from benchgate.flows.bench import measure, publish
from benchgate.history.backfilling import bases_for, record_pair
from benchgate.history.state import Backfilled, NightlyState, PairedRun, read_state, update_state
from benchgate.pipeline.backfilling import Backfill
from benchgate.pipeline.resolving import resolve
from benchgate.records.job import Job
from benchgate.records.run import Progress, Run
from benchgate.store.documents import try_store
from benchgate.store.location import Store
from benchgate.suite.selection import NoMatchError


@dataclass(frozen=True)
class Visit:
    """What became of one commit."""

    commit: str
    run_id: str | None = None
    """None if the commit was stepped over."""
    is_new: bool = True
    """False if an earlier backfill had already measured and compared it."""
    paired: tuple[Run, ...] = ()
    error: BenchgateError | None = None


class _NotStoredError(InfrastructureError):
    """The store failed, so going on would be wasted."""


class _NothingRanError(BenchgateError):
    exit_code = ExitCode.CASE_FAILED


def backfill(plan: Backfill, store: Store, progress: Callable[[str], Progress]) -> Iterator[Visit]:
    """Yield a visit for each commit. Each run is recorded as it ends, and is never repeated."""
    try_store(store, "backfill")
    state = read_state(store, plan.suite_branch) or NightlyState(plan.suite_branch)
    done = {each.commit: each for each in state.backfilled if each.conditions == plan.conditions}
    compared = {(p.base, p.head) for p in state.paired_runs if p.conditions == plan.conditions}
    earlier: list[Backfilled] = []
    for commit in plan.commits:
        point, paired, problem = done.get(commit), [], None
        try:
            point = point or _add_point(plan, store, commit, progress(commit))
            for base, ids in bases_for(point, earlier).items():
                if (base, commit) not in compared:
                    paired.append(_add_pair(plan, store, base, commit, ids, progress(commit)))
        except (NoMatchError, _NotStoredError):
            raise
        except BenchgateError as error:
            problem = error
        earlier += [point] if point else []
        is_new = commit not in done or bool(paired or problem)
        yield Visit(commit, point.run_id if point else None, is_new, tuple(paired), problem)


def _add_point(plan: Backfill, store: Store, commit: str, progress: Progress) -> Backfilled:
    run = _stored(plan.run_job(commit), progress)
    unmeasured = [result for result in run.results if result.status != "ok"]
    if len(unmeasured) == len(run.results):
        cause = unmeasured[0].reason.strip().rpartition("\n")[2]
        raise _NothingRanError(f"no case ran; {unmeasured[0].case.label}: {cause}")
    point = Backfilled(commit, run.info.id, plan.conditions, tuple(r.case.id for r in unmeasured))
    update_state(store, plan.suite_branch, lambda state: state.backfilled.append(point))
    return point


def _add_pair(
    plan: Backfill, store: Store, base: str, head: str, ids: tuple[str, ...], progress: Progress
) -> Run:
    run = _stored(plan.paired_job(base, head, ids), progress)
    record = PairedRun(run.info.id, base, head, plan.conditions)
    update_state(store, plan.suite_branch, lambda state: record_pair(state, record, run))
    return run


def _stored(job: Job, progress: Progress) -> Run:
    """Measure a job, and publish it unless no case ran."""
    workspace = resolve(job)
    workspace.forget()  # Only the backfill may finish this run, not `--resume` or `publish`.
    run = measure(workspace, progress, lambda _: None)
    if any(result.status == "ok" for result in run.results):
        outcome = publish(workspace, run)
        if outcome.results is None:
            raise _NotStoredError(f"{outcome.errors[0]}; the same command goes on from here")
    return run
