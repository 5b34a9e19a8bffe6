"""The command that measures some of a run's cases again, as they were measured."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from benchgate.environment.git import Git
from benchgate.execution.checkouts.sides import find_interpreter, suite_argument, suite_repository
from benchgate.records.case import Case
from benchgate.records.environment import Revision
from benchgate.records.job import Job
from benchgate.records.result import Side
from benchgate.records.run import Run
from benchgate.records.suite import Selection
from benchgate.reports.text import command_line
from benchgate.store.location import store_option

_MOST_IDS = 200
"""The most ids in one command. More could not be copied from a screen, or passed to a program."""


def rerun_command(job: Job, run: Run, ids: Sequence[str], *, prefect: bool) -> str:
    """Return the command for the cases with these ids, or for the whole selection if too many."""
    revisions = {s: e.revision for shard in run.shards for s, e in shard.environments.items()}
    # Keep the tokens: a case that was built from one is not in the suite, and no id finds it.
    named = Selection(ids=tuple(ids), tokens=job.selection.tokens)
    selection = named if len(ids) <= _MOST_IDS else job.selection
    return f"{_unfiltered(job, revisions, prefect)} {_filters(selection)}".rstrip()


def reproduce_commands(
    job: Job, revisions: Mapping[Side, Revision | None], cases: Iterable[Case]
) -> dict[str, str]:
    """Return, by id, the command that measures each case alone."""
    command = _unfiltered(job, revisions, prefect=False)
    return {
        case.id: f"{command} {_filters(Selection((), (case.id,), case.made_from))}"
        for case in cases
    }


def _unfiltered(job: Job, revisions: Mapping[Side, Revision | None], prefect: bool) -> str:
    def commit(side: Side, ref: str | None) -> str | None:
        """Return the commit that was measured, since the ref that was typed may have moved."""
        revision = revisions.get(side)
        return revision.commit[:12] if ref and revision else ref

    options: list[tuple[str, object]] = []
    if not job.checkout:  # An agent's interpreter and store are not those of whoever reads this.
        options += [
            ("--python", job.python if job.python != find_interpreter(None) else None),
            ("--store", store_option(job.store or "") or None),
        ]
    if sides := job.sides:
        # Name a working tree by its commit if it had no edits, so that any checkout can run this.
        head, tree = sides.head, revisions.get("head")
        if sides.base and not head and tree and not tree.dirty and not _has_untracked_code(job):
            head = "HEAD"
        options += [
            ("--base", commit("base", sides.base)),
            ("--head", commit("head", head)),
            ("--base-python", sides.base_python),
            ("--head-python", sides.head_python),
            ("--threshold", job.threshold),
            ("--budget", job.budget),
            *(("--gate", name) for name in job.gate),
        ]
    else:
        options.append(("--rounds", job.rounds))
    suite = suite_argument(Path(job.suite), job.checkout.clone if job.checkout else None)
    given = {"--strict": job.strict, "--require-compared": job.require_compared}
    given["--current-benchmarks"] = job.current_benchmarks
    switches = [flag for flag, is_on in (given | {"--prefect": prefect}).items() if is_on]
    return command_line(["benchgate", "pr" if sides else "run", suite, *switches, *_words(options)])


def _has_untracked_code(job: Job) -> bool:
    root = suite_repository(Path(job.suite))
    untracked = ("--others", "--exclude-standard", "--", "*.py", "*.yaml", "*.yml")
    return root is None or bool(Git(root).records("ls-files", *untracked))


def _filters(selection: Selection) -> str:
    filters = {"-k": selection.keywords, "--token": selection.tokens, "--id": selection.ids}
    return command_line(_words((flag, v) for flag, values in filters.items() for v in values))


def _words(options: Iterable[tuple[str, object]]) -> list[str]:
    return [word for flag, value in options if value is not None for word in (flag, str(value))]
