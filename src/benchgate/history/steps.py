"""Finding a series' changes, each with its commit range and what else differs across it."""

from collections.abc import Iterator

from benchgate.analysis.changes import find_changes
from benchgate.history.records import Moved, Series, SeriesChange
from benchgate.history.rows import Rows
from benchgate.history.series import SOFTWARE

BENCHMARK_SOURCE = "benchmark source"

_SMALLEST = 0.005
"""Steps under this fraction are dropped, or an exact count would change at nearly every commit."""


def find_steps(series: Series, rows: Rows) -> Iterator[SeriesChange]:
    for change in find_changes(series.values):
        if abs(change.after - change.before) < _SMALLEST * abs(change.before):
            continue
        last_before = change.earliest - 1
        yield SeriesChange(
            change.index,
            change.before,
            change.after,
            change.after / change.before if change.before else None,
            (change.after > change.before) == (series.metric.better == "lower"),
            rows.origins[series.origins[last_before]].commit,
            rows.origins[series.origins[change.latest]].commit,
            what_moved(series, rows, last_before, change.latest),
        )


def what_moved(series: Series, rows: Rows, start: int, stop: int) -> tuple[Moved, ...]:
    """Return how the software, host and benchmark source differ between two points."""
    earlier, before, after = (
        rows.origins[series.origins[point]] for point in (max(start - 1, 0), start, stop)
    )
    # Leave out the hostname if it also changed just before, as when each night gets a new host.
    names = (*SOFTWARE, "hostname") if earlier.hostname == before.hostname else SOFTWARE
    moves = [Moved(n.replace("_", " "), getattr(before, n), getattr(after, n)) for n in names]
    sources = (rows.sources[series.sources[point]] for point in (start, stop))
    moves.append(Moved(BENCHMARK_SOURCE, *sources))
    return tuple(move for move in moves if move.before != move.after)
