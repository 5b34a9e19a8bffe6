"""Which operators account for a slowdown."""

import statistics
from collections.abc import Mapping, Sequence

from benchgate.records.comparison import Explanation, OperatorChange

Profile = Mapping[str, Sequence[float]]
"""Each operator's count and own seconds, for one call."""

_SHOWN = 8
_SHARE = 0.2
"""An operator is shown if its time moved by this share of the whole slowdown."""


def explain(
    case_id: str, base: Sequence[Profile], head: Sequence[Profile], added_seconds: float
) -> Explanation:
    """Return the operators whose count or time moved, from profiles that the sides took in turn."""
    changes = []
    for name in {name for profile in (*base, *head) for name in profile}:
        (base_calls, base_times), (head_calls, head_times) = _read(base, name), _read(head, name)
        change = OperatorChange(name, base_calls, head_calls, min(base_times), min(head_times))
        moved = [after - before for before, after in zip(base_times, head_times, strict=True)]
        # A time must have moved in most turns, as a profile is far noisier than the verdict.
        least = _SHARE * abs(added_seconds)
        time_moved = _in_most(moved, least) or _in_most([-each for each in moved], least)
        if time_moved or abs(head_calls - base_calls) > 1e-3 * max(head_calls, base_calls):
            changes.append(change)
    changes.sort(key=lambda change: (change.base_seconds - change.head_seconds, change.name))
    if not changes:
        note = "No operator's count or time moved clearly: look at the code around them."
        return Explanation(case_id, note=note)
    return Explanation(case_id, tuple(changes[:_SHOWN]))


def _in_most(values: Sequence[float], least: float) -> bool:
    return sum(value > least for value in values) >= 0.75 * len(values)


def _read(profiles: Sequence[Profile], name: str) -> tuple[float, list[float]]:
    rows = [profile.get(name, (0.0, 0.0)) for profile in profiles]
    return statistics.fmean(row[0] for row in rows), [row[1] for row in rows]
