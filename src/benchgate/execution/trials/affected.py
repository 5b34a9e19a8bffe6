"""``pr --changed``: leaving out the cases that a change cannot have affected."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from benchgate.execution.checkouts.changes import PROSE, changed_files, changes_on_import
from benchgate.execution.processes.child import CaseError
from benchgate.execution.processes.supervisor import Supervisor
from benchgate.execution.trials.timed_trial import FilesUsed, TimedTrial
from benchgate.records.reasons import Reason
from benchgate.records.run import Progress


def skip_unaffected(
    supervisor: Supervisor, trials: Sequence[TimedTrial], progress: Progress
) -> Iterator[str]:
    """Mark as skipped each trial that used no changed file. Yield a warning if that is unknown."""
    base, head = supervisor.sides["base"], supervisor.sides["head"]
    if base.python != head.python or head.server_paths:
        yield "Every case was measured, as the sides differ in their interpreter or their torch."
        return
    # Compare the built copies, since a changed script may have generated other code.
    roots = [Path(base.code.root), Path(head.code.root)]
    with supervisor.reads.paused():
        changed = changed_files(*roots)
    links = {name for name in changed if any((root / name).is_symlink() for root in roots)}
    python = [name for name in changed if name.suffix == ".py" and name not in links]
    if unknown := [n for n in changed if n not in python and not PROSE.fullmatch(n.as_posix())]:
        yield _untraceable(unknown)
        return

    used: dict[TimedTrial, FilesUsed] = {}
    traceable = [trial for trial in trials if len(trial.sides) == 2 and not trial.case.counted]
    for index, trial in enumerate(traceable):
        progress(f"tracing: {trial.case.label}", index, len(traceable))
        if sides := trial.files_used():
            run, imported = (sides[0].run + sides[1].run), (sides[0].imported + sides[1].imported)
            used[trial] = FilesUsed(_inside(run, roots), _inside(imported, roots))

    names = set(map(str, changed))
    with supervisor.reads.paused():
        on_import = {str(n) for n in python if changes_on_import(roots[0] / n, roots[1] / n)}
    for trial, files in used.items():
        if names.isdisjoint(files.run) and on_import.isdisjoint(files.imported):
            trial.errors = {s: CaseError(s, "skipped", Reason.NOT_AFFECTED()) for s in trial.sides}


def _untraceable(files: Sequence[Path]) -> str:
    more = f" and {len(files) - 1:,} more" if len(files) > 1 else ""
    return f"Every case was measured, as there is no tracing which of them use {files[0]}{more}."


def _inside(files: Sequence[str], roots: Sequence[Path]) -> list[str]:
    """Return the files that lie in a checkout, relative to it."""
    prefixes = [f"{root}/" for root in roots]
    return [file.removeprefix(p) for file in files for p in prefixes if file.startswith(p)]
