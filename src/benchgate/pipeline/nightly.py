"""Reviewing a night: what regressed since the last one, and what was mended."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from benchgate.disk import spool_folder
from benchgate.environment.revision import ancestry
from benchgate.errors import InputError
from benchgate.history.reading import read_history
from benchgate.history.records import DETACHED, Regression, SuiteBranch
from benchgate.history.review import Review, record_night, revision_of, spool_announcement
from benchgate.history.state import NightlyState, read_state, read_states, update_state
from benchgate.records.run import Run
from benchgate.reports.history.site import site_files
from benchgate.store.index import update_index
from benchgate.store.location import Store


def previous_commit(
    store: Store,
    suite: str,
    branch: str | None,
    repository: str | None = None,
    clone: Path = Path(),
) -> str | None:
    """Return the base of tonight's paired run: last night's commit, or an older one still kept.

    For the first night it is the newest commit that was backfilled, of those that ``clone`` has.
    """
    state = read_state(store, SuiteBranch(suite, repository, branch or DETACHED))
    if state and state.pending_commits:
        return state.pending_commits[0]
    backfilled = {
        each.commit
        for other, theirs in read_states(store, set()).items()
        if (other.suite, other.branch) == (suite, branch)
        for each in theirs.backfilled
    }
    return next((c for c in reversed(ancestry(clone, backfilled)) if c in backfilled), None)


def review_night(
    store: Store,
    suite_path: str,
    run: Run,
    paired: Run | None,
    tell: Callable[[Review], None],
    bisect: Callable[[Sequence[Regression]], Iterable[Regression]] = lambda _: (),
) -> Review:
    """Record the night in the store, and pass its review, with the new regressions, to ``tell``.

    They are marked as announced only once ``tell`` returns. If it raises, the next call has them.
    Before that, ``bisect`` gets them, and yields each with what it found.
    """
    head = revision_of(run, "head")
    if not head or head.dirty:
        why = "it has uncommitted edits" if head else "no shard measured a commit"
        tell(review := Review(run.info.id, warnings=(f"The night was not reviewed, as {why}.",)))
        return review
    compared = paired and revision_of(paired, "head")
    if compared and compared.commit != head.commit:
        raise InputError(
            f"the night measured {head.commit[:12]}, and its paired run {compared.commit[:12]}; "
            "run both on one commit"
        )
    suite_branch = SuiteBranch(run.info.suite, head.repository, head.branch or DETACHED)

    def record(state: NightlyState) -> Review:
        state.suite_path = suite_path
        return record_night(state, head, run, paired)

    def add_culprits(state: NightlyState) -> None:
        state.regressions = [bisected.get(found.id, found) for found in state.regressions]

    def mark_announced(state: NightlyState) -> None:
        told = {regression.id for regression in review.announced}
        state.unannounced = [waiting for waiting in state.unannounced if waiting not in told]

    review = update_state(store, suite_branch, record)
    fresh = [found for found in review.announced if not (found.culprit or found.bisect_note)]
    if bisected := {found.id: found for found in bisect(fresh)}:
        update_state(store, suite_branch, add_culprits)
        review = replace(review, announced=tuple(bisected.get(r.id, r) for r in review.announced))
    for regression in review.announced:
        spool_announcement(regression, spool_folder())
    tell(review)
    if review.announced:
        update_state(store, suite_branch, mark_announced)
    return review


def write_site(
    store: Store, checkout: Path = Path(), warn: Callable[[str], None] = warnings.warn
) -> str:
    """Bring the index and the site up to date, and return the location of the site's first page.

    A damaged file is only warned of, or it would fail every night until someone removed it.
    """
    update_index(store)
    history = read_history(store, checkout=checkout)
    for problem in history.unread:
        warn(f"Left out of the history: {problem}")
    for name, data in site_files(history):
        store.write(f"site/{name}", data)
    return f"{store.url}/site/index.html"
