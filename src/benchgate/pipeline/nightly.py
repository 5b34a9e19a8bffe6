"""Reviewing a night: what regressed since the last one, and what was mended."""

import warnings
from collections.abc import Callable
from pathlib import Path

from benchgate.errors import InputError
from benchgate.execution.workspace.folder import spool_folder
from benchgate.history.announcement import spool_announcement
from benchgate.history.ledger import Ledger, read_ledger, update_ledger
from benchgate.history.reading import read_history
from benchgate.history.records import DETACHED, Line
from benchgate.history.review import Review, enter_night, revision_of
from benchgate.records.run import Run
from benchgate.reports.history.site import site_files
from benchgate.store.index import update_index
from benchgate.store.location import Store


def previous_commit(
    store: Store, suite: str, branch: str | None, repository: str | None = None
) -> str | None:
    """The base of tonight's paired run: last night's commit, or an older one that is still owed."""
    ledger = read_ledger(store, Line(suite, repository, branch or DETACHED))
    return ledger.owed[0] if ledger else None


def review_night(
    store: Store, suite_path: str, run: Run, paired: Run | None, tell: Callable[[Review], None]
) -> Review:
    """Record the night, and ``tell`` of the regressions that have not been announced yet.

    They count as announced only once ``tell`` returns, so one that it fails on is offered again.
    """
    head = revision_of(run, "head")
    if not head or head.dirty:
        why = "it has uncommitted edits" if head else "no shard measured a commit"
        tell(review := Review(run.info.id, doubts=(f"The night was not reviewed, as {why}.",)))
        return review
    compared = paired and revision_of(paired, "head")
    if compared and compared.commit != head.commit:
        raise InputError(
            f"the night measured {head.commit[:12]}, and its paired run {compared.commit[:12]}; "
            "run both on one commit"
        )
    line = Line(run.info.suite, head.repository, head.branch or DETACHED)

    def enter(ledger: Ledger) -> Review:
        ledger.suite_path = suite_path
        return enter_night(ledger, head, run, paired)

    def mark_announced(ledger: Ledger) -> None:
        told = {regression.id for regression in review.announced}
        ledger.unannounced = [waiting for waiting in ledger.unannounced if waiting not in told]

    review = update_ledger(store, line, enter)
    for regression in review.announced:
        spool_announcement(regression, spool_folder())
    tell(review)
    if review.announced:
        update_ledger(store, line, mark_announced)
    return review


def write_site(
    store: Store, checkout: Path = Path(), warn: Callable[[str], None] = warnings.warn
) -> str:
    """Bring the index and the site up to date; gives the location of the site's first page.

    A damaged file is only warned of, or it would fail every night until someone removed it.
    """
    update_index(store)
    history = read_history(store, checkout=checkout)
    for problem in history.unread:
        warn(f"Left out of the history: {problem}")
    for name, data in site_files(history):
        store.write(f"site/{name}", data)
    return f"{store.url}/site/index.html"
