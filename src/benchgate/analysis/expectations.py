"""Checks counts against expected values and their noise margins."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from benchgate.plugins import find_kind
from benchgate.records.case import Case
from benchgate.records.expectation import Check, Expectation, Finding
from benchgate.records.metric import COUNTED
from benchgate.records.result import Result

Counts = Mapping[tuple[str, str], int]
"""By name and metric."""

_DRIFT = Fraction(1, 5)
"""The fraction of its margin that a value must move by to be refreshed."""
_DIGITS = 4


def counts_of(result: Result) -> Counts:
    """Return a result's counts of instructions, but not the allocator's, which follow the heap."""
    return {
        (row_name(result.case), found.metric.name): round(found.value)
        for found in result.measurements
        if found.metric.exact and found.metric.name in COUNTED
    }


def row_name(case: Case) -> str:
    """Return a case's name in an expectations file: its label, unless its kind says otherwise."""
    kind = find_kind(case.kind)
    return (case.name if kind and kind.expected_by_name else case.label).strip()


def spelled_as(
    keys: Collection[tuple[str, str]], expectations: Sequence[Expectation]
) -> list[Expectation]:
    """Return the rows, renaming each that differs from a key only in letter case or spaces.

    A row is renamed only if it matches no key as it is, and exactly one key that has no row.
    """
    covered = {(row.name, row.metric) for row in expectations}
    uncovered = defaultdict(list)
    for key in keys:
        if key not in covered:
            uncovered[_folded(*key)].append(key)

    def respelled(row: Expectation) -> Expectation:
        if (row.name, row.metric) not in keys:
            match uncovered.get(_folded(row.name, row.metric)):
                case [(name, metric)]:
                    return replace(row, name=name, metric=metric)
        return row

    return [respelled(row) for row in expectations]


def _folded(*texts: str) -> tuple[str, ...]:
    return tuple("".join(unicodedata.normalize("NFC", text).casefold().split()) for text in texts)


def check_all(expectations: Sequence[Expectation], counts: Counts) -> list[Check]:
    """Return a check for each expectation, and then for each count that has none."""
    covered = {(row.name, row.metric) for row in expectations}
    return [check_one(row, counts.get((row.name, row.metric))) for row in expectations] + [
        Check(name, metric, "MISSING REGRESSION TEST", actual)
        for (name, metric), actual in counts.items()
        if (name, metric) not in covered
    ]


def check_one(row: Expectation, actual: int | None) -> Check:
    finding: Finding = "PASS"
    if actual is None:
        finding = "MISSING RESULT"
    elif abs(actual - row.value) > _band(row):
        finding = "REGRESSION" if actual > row.value else "WIN"
    return Check(row.name, row.metric, finding, actual, row.value, float(row.margin))


def refresh(expectations: Sequence[Expectation], counts: Counts) -> list[Expectation]:
    """Return the rows with new values. Small moves are ignored, to keep a change's diff short."""
    return [_refreshed(row, counts.get((row.name, row.metric), row.value)) for row in expectations]


def _refreshed(row: Expectation, actual: int) -> Expectation:
    if abs(actual - row.value) <= _DRIFT * _band(row):
        return row
    truncated = replace(row, value=actual - actual % 10 ** max(len(str(actual)) - _DIGITS, 0))
    # Under a margin of 0.001, the truncated value could fail against the count it came from.
    return replace(row, value=actual) if check_one(truncated, actual).failed else truncated


def loosenings(before: Sequence[Expectation], after: Sequence[Expectation]) -> Iterator[str]:
    """Describe each edit that lets a count pass which would have failed before."""
    keys = {(row.name, row.metric) for row in before}
    now = {(row.name, row.metric): row for row in spelled_as(keys, after)}
    for old in before:
        what = f"the expected {old.metric} of {old.name}"
        if (new := now.get((old.name, old.metric))) is None:
            yield f"deletes {what}"
            continue
        if new.value > old.value:
            rise = f" ({new.value / old.value - 1:+.2%})" if old.value else ""
            yield f"raises {what} from {old.value:,} to {new.value:,}{rise}"
        if new.margin > old.margin:
            was, margin = old.margin.normalize(), new.margin.normalize()
            yield f"widens the margin on {what} from {was:%} to {margin:%}"


def _band(row: Expectation) -> Fraction:
    """Return how far a count may be from the expected value, either way."""
    return row.value * Fraction(row.margin)
