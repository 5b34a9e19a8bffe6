"""Finding the first slow commit of a range, with paired runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchgate.analysis.bisection import Bisection, Probe, search
from benchgate.environment.git import Git
from benchgate.errors import InputError, unknown
from benchgate.execution.checkouts.checkout import backwards_range, commit_path
from benchgate.execution.checkouts.sides import require_repository
from benchgate.pipeline.expanding import capture, expand
from benchgate.pipeline.measuring import Measured, run_trials
from benchgate.pipeline.resolving import supervise_unrecorded
from benchgate.records.case import Case
from benchgate.records.comparison import Comparison, Explanation
from benchgate.records.job import Job, Sides
from benchgate.records.metric import CALL_COUNTS, METRICS
from benchgate.records.run import Progress
from benchgate.records.suite import Selection


def bisect_range(
    job: Job,
    base: str,
    head: str,
    metric: str | None,
    progress: Progress,
    probed: Callable[[Probe], None],
) -> Bisection:
    """Search from base to head for the commit that slowed one case. Nothing is stored.

    With no ``metric``, it follows the first gated one that regressed.
    """
    root = require_repository(Path(job.suite), "bisect")
    if len(commits := commit_path(root, base, head)) == 1:
        raise backwards_range(base, head)
    job = replace(job, gate=(metric,) if metric and metric in METRICS | CALL_COUNTS else ())
    explanations: dict[str, Explanation] = {}

    def measure(before: str, after: str, name: str | None) -> Comparison:
        """Compare two commits. If they are neighbours, also explain a regression."""
        with _compared(job, before, after, name, progress) as measured:
            chosen = _chosen(measured.comparisons(), name)
            if commits.index(after) == commits.index(before) + 1:
                explanations.update((after, each) for each in measured.explain([chosen]))
        return chosen

    whole = measure(commits[0], commits[-1], metric)
    # Select it by id from here on. Keep the tokens, as one can make a case that the suite lacks.
    job = replace(job, selection=Selection(ids=(whole.case.id,), tokens=job.selection.tokens))
    found = search(commits, whole, partial(measure, name=whole.metric.name), probed)
    if found.commit is None:
        return found
    parents, _, subject = Git(root)(
        "log", "-1", "--no-show-signature", "--format=%P%n%s", found.commit, "--"
    ).partition("\n")
    merged = [parent for parent in parents.split() if parent not in commits]
    notes = [f"It is a merge; to look inside it, bisect with --head {p[:12]}." for p in merged]
    found = replace(found, explanation=explanations.get(found.commit))
    return replace(found, subject=subject, notes=(*found.notes, *notes))


@contextmanager
def _compared(
    job: Job, base: str, head: str, metric: str | None, progress: Progress
) -> Iterator[Measured]:
    """Run one paired comparison of the one selected case, and keep its sides for the block."""
    with supervise_unrecorded(replace(job, sides=Sides(base, head))) as supervisor:
        environments, expansion = capture(supervisor), expand(supervisor)
        if not (cases := expansion.cases):
            raise InputError(expansion.failure or f"the suite at {head[:12]} lacks the case")
        if len(cases) > 1:
            offer = "".join(f"\n  {case.id}  {case.token}" for case in cases[:10])
            raise InputError(
                f"bisect follows one case, and {len(cases):,} are selected; choose with --id, "
                f"-k or --token among:{offer}"
            )
        only = replace(expansion, cases=[_measuring_only(cases[0], metric)])
        yield run_trials(supervisor, environments, only, progress)


def _measuring_only(case: Case, metric: str | None) -> Case:
    """Return the case only counted or only timed, as ``metric`` needs; with no metric, both."""
    if metric is None:
        return replace(case, timed=True)
    if metric in METRICS and METRICS[metric].exact:
        return replace(case, timed=not case.counted)
    return replace(case, timed=True, counted=())


def _chosen(comparisons: list[Comparison], metric: str | None) -> Comparison:
    if metric is None:
        return min(comparisons, key=lambda c: (not c.gated, c.verdict != "regressed"))
    named = {comparison.metric.name: comparison for comparison in comparisons}
    if metric in named:
        return named[metric]
    if all(comparison.ratio is None for comparison in comparisons):
        return comparisons[0]  # Nothing was compared, and its reason says why.
    raise InputError(unknown("metric", metric, named))
