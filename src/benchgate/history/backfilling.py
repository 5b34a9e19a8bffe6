"""Recording a backfill's runs, and choosing the commits that each is compared with."""

from collections.abc import Sequence

from benchgate.history.confirmed import steps_found
from benchgate.history.state import Backfilled, NightlyState, PairedRun
from benchgate.records.run import Run


def bases_for(commit: Backfilled, earlier: Sequence[Backfilled]) -> dict[str, tuple[str, ...]]:
    """Return the bases to compare ``commit`` with, each with its cases' ids; no ids means all.

    The commit before it is always a base. A case that could not run there is compared with the
    last commit on which it did.
    """
    if not earlier:
        return {}
    bases: dict[str, tuple[str, ...]] = {earlier[-1].commit: ()}
    for case_id in sorted(set(earlier[-1].unmeasured) - set(commit.unmeasured)):
        if base := next((e.commit for e in earlier[::-1] if case_id not in e.unmeasured), None):
            bases[base] = (*bases.get(base, ()), case_id)
    return bases


def record_pair(state: NightlyState, record: PairedRun, paired: Run) -> None:
    """Add a paired run to the state, with a step for each change that it found."""
    state.paired_runs.append(record)
    state.steps += steps_found(state.suite_branch, record, paired)
