"""Recording one night: its regressions, their announcements, and the next night's base."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from benchgate.history.confirmed import steps_found
from benchgate.history.records import Regression
from benchgate.history.regressions import RegressionUpdate, looks_slower
from benchgate.history.state import Night, NightlyState, PairedRun
from benchgate.records.environment import Revision
from benchgate.records.result import Side
from benchgate.records.run import Run
from benchgate.scribe.spool import Spool, Struct

UNPAIRED_NIGHTS = 14
"""For how many nights a base is kept while cases go uncompared. An old base may never build."""
UNDECIDED_NIGHTS = 3
"""The same while a case looks slower. It is low, since in a large suite some case often does."""

_COPIED = ("id", "run_id", "paired_run_id", "target", "case_id", "token", "base", "head")


@dataclass(frozen=True)
class Review:
    """What one night has to report."""

    run_id: str
    announced: tuple[Regression, ...] = ()
    """The confirmed regressions that nobody has been told of before."""
    closed: tuple[Regression, ...] = ()
    still_open: tuple[Regression, ...] = ()
    """From earlier nights."""
    warnings: tuple[str, ...] = ()
    """The ways in which a regression could have been missed tonight."""


def revision_of(run: Run, side: Side) -> Revision | None:
    found = (shard.environments[side] for shard in run.shards if side in shard.environments)
    return next((environment.revision for environment in found if environment.revision), None)


def record_night(state: NightlyState, head: Revision, run: Run, paired: Run | None) -> Review:
    """Update ``state`` with a night's runs, and return its review. Doing it again changes nothing.

    Tonight's commit becomes the next night's base, unless the paired run could have missed a
    regression. Then the old base is kept, so that the next night covers tonight's commits too.
    """
    base = revision_of(paired, "base") if paired else None
    if base and not state.nights:  # The first night was compared with a backfilled commit.
        state.nights, state.pending_commits = [Night(base.commit, base.committed_at)], [base.commit]
    if not state.nights or state.nights[-1].commit != head.commit:
        state.nights.append(Night(head.commit, head.committed_at))
    if state.pending_commits[-1:] != [head.commit]:
        state.pending_commits.append(head.commit)
    closed = []
    if paired and base and all(known.run_id != paired.info.id for known in state.paired_runs):
        state.paired_runs.append(record := PairedRun(paired.info.id, base.commit, head.commit))
        state.steps += steps_found(
            state.suite_branch, record, paired, lambda c: c.metric.exact and not c.gated
        )
        closed = RegressionUpdate(state, run, paired, base, head).apply()

    warnings = []
    next_base = state.pending_commits[0]
    if next_base != head.commit:
        if not (paired and base):
            warnings = _keep_base(state, UNPAIRED_NIGHTS, "There was no paired run")
        elif state.night_index(base.commit, base.committed_at) > state.night_index(next_base):
            warnings = _keep_base(state, UNPAIRED_NIGHTS, "The paired run left out earlier nights")
        elif lost := list(_uncompared(run, paired)):
            warnings = _keep_base(state, UNPAIRED_NIGHTS, f"Not compared: {_listed(lost)}")
        elif slower := [c.case.label for c in paired.comparisons if looks_slower(c)]:
            warnings = _keep_base(state, UNDECIDED_NIGHTS, f"Possibly slower: {_listed(slower)}")
    if not warnings:
        state.pending_commits = [head.commit]
    if len(state.nights) == 1:
        warnings.append(
            "Nothing was compared, as this commit is the newest that was measured before, or the "
            "first. The next night on a new commit is compared with it."
        )

    waiting = set(state.unannounced)
    return Review(
        run.info.id,
        tuple(found for found in state.regressions if found.id in waiting),
        tuple(closed),
        tuple(found for found in state.regressions if not found.closed and found.id not in waiting),
        (*warnings, *(paired.warnings if paired else ())),
    )


def _keep_base(state: NightlyState, nights: int, why: str) -> list[str]:
    """Keep the base, unless it is more than ``nights`` back, and return warnings that say so."""
    oldest, state.pending_commits = state.pending_commits[0], state.pending_commits[-nights:]
    base = state.pending_commits[0]
    warnings = [f"{why}. The next night is paired with {base[:12]}."]
    if oldest != base:
        warnings.append(
            f"{oldest[:12]}..{base[:12]} will not be paired again. A slowdown there shows only as "
            "an unconfirmed change in the history."
        )
    return warnings


def _uncompared(run: Run, paired: Run) -> Iterator[str]:
    """Name the shards and cases that were not compared, and that another night could compare."""
    seen = {(shard.attempt.target, c.case.id) for shard in paired.shards for c in shard.comparisons}
    for shard in paired.shards:
        if not shard.environments:
            yield f"shard {shard.attempt.shard + 1} of {shard.attempt.target}"
        # Count a case that works on base and fails on head: once mended, it may be slower.
        on_base = {r.case.id for r in shard.results if r.side == "base" and r.status == "ok"}
        for comparison in shard.comparisons:
            if comparison.verdict == "failed" and comparison.case.id in on_base:
                yield comparison.case.label
    for shard in run.shards:
        for result in shard.results:
            if result.status == "ok" and (shard.attempt.target, result.case.id) not in seen:
                yield result.case.label


def _listed(names: list[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:5]) + (f" and {len(distinct) - 5:,} more" if distinct[5:] else "")


def announcement(regression: Regression) -> dict[str, Any]:
    """Return a regression as the flat fields of a scribe entry or an event."""
    fields = {name: getattr(regression, name) for name in (*_COPIED, "ratio", "low", "high")}
    fields |= asdict(regression.suite_branch)
    lines = "\n".join(f"{each.file}:{each.line}: {each.source}" for each in regression.lines)
    culprit = regression.culprit
    fields |= {name: culprit and getattr(culprit, name) for name in ("commit", "author", "subject")}
    return fields | {"metric": regression.metric.name, "bisect": regression.bisect, "lines": lines}


def spool_announcement(regression: Regression, spool: Path) -> None:
    """Add the regression's scribe entry to the spool. Doing it again adds nothing."""
    source = Path(__file__).with_name("announcement.thrift").read_text(encoding="utf-8")
    struct = Struct("BenchgateRegression", source)
    entry = {"time": int(regression.found_at.timestamp()), "weight": 1, **announcement(regression)}
    line = struct.line({name: value for name, value in entry.items() if value is not None})
    advice = "make the folder writable, and the next night will announce the regression"
    Spool(spool).add_run(f"regression-{regression.id}", [struct], [line], advice)
