"""The metrics that ``--gate`` and ``gated_metrics`` may name."""

from collections.abc import Iterable, Sequence

from benchgate.errors import InputError
from benchgate.plugins import load_kind
from benchgate.records.metric import METRICS
from benchgate.records.suite import Entry
from benchgate.suggestion import unknown


def check_gates(names: Iterable[str], entries: Sequence[Entry]) -> None:
    """Refuse a name that is no metric of these entries, since a mistyped gate could never fail."""
    known: list[str] = []
    for entry in entries:
        if (own := load_kind(entry.kind).metrics(entry.options)) is None:
            return  # Any name may turn up. The report warns of one that did not.
        known += own
    for name in names:
        if name not in known and name not in METRICS:
            raise InputError(unknown("metric", name, dict.fromkeys([*known, *METRICS])))
