"""The metrics that ``--gate`` and ``gated_metrics`` may name."""

from collections.abc import Iterable, Iterator, Sequence

from benchgate.errors import InputError
from benchgate.kinds.command import results, rocprof
from benchgate.kinds.trace import extra_metrics
from benchgate.kinds.trace.options import BUILT_IN
from benchgate.records.metric import METRICS
from benchgate.records.suite import Entry
from benchgate.suggestion import unknown


def check_gates(names: Iterable[str], entries: Sequence[Entry]) -> None:
    """A mistyped gate could never fail."""
    if any(e.kind == "trace" and set(e.options["backends"]) - set(BUILT_IN) for e in entries):
        return  # A user's backend names its metrics as it runs; the report warns of a missing one.
    known = [*dict.fromkeys([*(name for entry in entries for name in _own(entry)), *METRICS])]
    for name in names:
        if name not in known:
            raise InputError(unknown("metric", name, known))


def _own(entry: Entry) -> Iterator[str]:
    if entry.kind == "trace":
        yield from (extra_metrics.FIRST_CALL.name, *extra_metrics.TOTALS)
    elif entry.kind == "command":
        yield from (*entry.options["metrics"], *results.NAMES)
        if profiler := entry.options["profiler"]:
            yield from profiler["metrics"] if isinstance(profiler, dict) else rocprof.NAMES
