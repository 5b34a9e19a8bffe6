"""Entering one night in a ledger: its regressions, what it mended, and what is still owed."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from benchgate.history.ledger import Ledger, Night, Pairing
from benchgate.history.records import Regression
from benchgate.history.regressions import Reckoning, slowdown
from benchgate.records.comparison import Comparison
from benchgate.records.environment import Revision
from benchgate.records.result import Side
from benchgate.records.run import Run

UNPAIRED_NIGHTS = 14
"""The most commits back that a base is kept while cases go uncompared. It may no longer build."""
UNDECIDED_NIGHTS = 3
"""The same, while a case may have regressed. In a large suite, one nearly always may have."""

_SUSPECT_RATIO = 1.1


@dataclass(frozen=True)
class Review:
    run_id: str
    announced: tuple[Regression, ...] = ()
    """Confirmed, and not told of before."""
    closed: tuple[Regression, ...] = ()
    still_open: tuple[Regression, ...] = ()
    """From earlier nights."""
    doubts: tuple[str, ...] = ()
    """How a regression could have escaped tonight."""


def revision_of(run: Run, side: Side) -> Revision | None:
    found = (shard.environments[side] for shard in run.shards if side in shard.environments)
    return next((environment.revision for environment in found if environment.revision), None)


def enter_night(ledger: Ledger, head: Revision, run: Run, paired: Run | None) -> Review:
    """Entering a night again changes nothing."""
    if not ledger.nights or ledger.nights[-1].commit != head.commit:
        ledger.nights.append(Night(head.commit, head.committed_at))
    if ledger.owed[-1:] != [head.commit]:
        ledger.owed.append(head.commit)
    closed = []
    base = revision_of(paired, "base") if paired else None
    if paired and base and all(known.run_id != paired.info.id for known in ledger.pairings):
        ledger.pairings.append(Pairing(paired.info.id, base.commit, head.commit))
        closed = Reckoning(ledger, run, paired, base, head).enter()

    if ledger.owed[0] == head.commit:
        ledger.owed, doubts = [head.commit], []
    elif not (paired and base):
        doubts = _hold(ledger, UNPAIRED_NIGHTS, "There was no paired run")
    elif ledger.place(base.commit, base.committed_at) > ledger.place(ledger.owed[0]):
        doubts = _hold(ledger, UNPAIRED_NIGHTS, "The paired run left out earlier nights")
    elif lost := list(_uncompared(run, paired)):
        doubts = _hold(ledger, UNPAIRED_NIGHTS, f"Not compared: {_listed(lost)}")
    elif suspects := [c.case.label for c in paired.comparisons if _is_suspect(c)]:
        doubts = _hold(ledger, UNDECIDED_NIGHTS, f"Possibly slower: {_listed(suspects)}")
    else:
        ledger.owed, doubts = [head.commit], []

    waiting = set(ledger.unannounced)
    return Review(
        run.info.id,
        tuple(found for found in ledger.regressions if found.id in waiting),
        tuple(closed),
        tuple(
            found for found in ledger.regressions if not found.closed and found.id not in waiting
        ),
        (*doubts, *(paired.warnings if paired else ())),
    )


def _hold(ledger: Ledger, nights: int, why: str) -> list[str]:
    oldest, ledger.owed = ledger.owed[0], ledger.owed[-nights:]
    base = ledger.owed[0]
    doubts = [f"{why}. The next night is paired with {base[:12]}."]
    if oldest != base:
        doubts.append(
            f"{oldest[:12]}..{base[:12]} will not be paired again. A slowdown there shows only as "
            "an unconfirmed change in the history."
        )
    return doubts


def _uncompared(run: Run, paired: Run) -> Iterator[str]:
    """What another try with the same base could still compare."""
    seen = {(shard.attempt.target, c.case.id) for shard in paired.shards for c in shard.comparisons}
    for shard in paired.shards:
        if not shard.environments:
            yield f"shard {shard.attempt.shard + 1} of {shard.attempt.target}"
        # A case that works on base and not on head may come back slower.
        on_base = {r.case.id for r in shard.results if r.side == "base" and r.status == "ok"}
        for comparison in shard.comparisons:
            if comparison.verdict == "failed" and comparison.case.id in on_base:
                yield comparison.case.label
    for shard in run.shards:
        for result in shard.results:
            if result.status == "ok" and (shard.attempt.target, result.case.id) not in seen:
                yield result.case.label


def _is_suspect(comparison: Comparison) -> bool:
    if not comparison.gated or comparison.verdict != "inconclusive":
        return False
    if not (bounds := slowdown(comparison)):
        return True
    least, likely, _ = bounds
    past_threshold = likely > math.log1p(comparison.threshold)
    return past_threshold and (least > 0 or likely > math.log(_SUSPECT_RATIO))


def _listed(names: list[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:5]) + (f" and {len(distinct) - 5:,} more" if distinct[5:] else "")
