"""Writing a stored run's regressions into the repository's file of accepted ones."""

from dataclasses import replace
from pathlib import Path

from benchgate.analysis.acceptance import is_of_a_change, proposals
from benchgate.disk import write_whole
from benchgate.errors import InputError
from benchgate.execution.checkouts.checkout import repository_root
from benchgate.history.renames import read_renames
from benchgate.history.state import read_states
from benchgate.records.acceptance import ACCEPTED_FILE, Acceptance
from benchgate.records.run import Run
from benchgate.records.suite import Selection
from benchgate.store.location import Store
from benchgate.store.runs import read_run
from benchgate.suite.accepted_file import read_entries, with_entries
from benchgate.suite.selection import select


def accept_regressions(
    store: Store, run_id: str, selection: Selection, reason: str
) -> tuple[Path, list[Acceptance]]:
    """Add the selected regressions to the file. Return its path, and the entries that are new."""
    if not (reason := " ".join(reason.split())):
        raise InputError("--reason is empty; say why the regression is accepted")
    if (root := repository_root(Path.cwd())) is None:
        raise InputError(
            f"{ACCEPTED_FILE} is committed with the change; run this in its repository"
        )
    run = _comparison_of(store, read_run(store, run_id))
    if not (found := list(proposals(run, reason))):
        raise InputError(f"the run {run.info.id} has no regression that fails its gate")
    cases = list({comparison.case.id: comparison.case for comparison, _ in found}.values())
    # The site names a renamed case by its new id, which the run does not know.
    renamed = read_renames(store, set()).cases
    former = {renamed[case.id]: case.id for case in cases if case.id in renamed}
    selection = replace(selection, ids=tuple(former.get(each, each) for each in selection.ids))
    chosen = {case.id for case in select(cases, selection, among="the run's regressions are")}
    entries = [entry for comparison, entry in found if comparison.case.id in chosen]
    if not is_of_a_change(entries[0]):
        raise InputError(
            f"the run {run.info.id} compared no two commits, so no change can cover it"
        )
    known = {entry.key for entry in read_entries(root)}
    if added := [entry for entry in entries if entry.key not in known]:
        write_whole(root / ACCEPTED_FILE, with_entries(root, added), keep_mode=True)
    return root / ACCEPTED_FILE, added


def _comparison_of(store: Store, run: Run) -> Run:
    """Return a comparison as it is, and for a night the one that confirmed its regressions."""
    if run.info.mode == "pr":
        return run
    for state in read_states(store, set()).values():
        for regression in state.regressions:
            if regression.run_id == run.info.id:
                return read_run(store, regression.paired_run_id)
    raise InputError(
        f"the run {run.info.id} compared nothing; give a run of `benchgate pr`, or a night that "
        "confirmed a regression"
    )
