"""Holding counts against expected values and their noise margins."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from benchgate.records.case import Case
from benchgate.records.expectation import Check, Expectation, Finding
from benchgate.records.metric import ALLOCATOR_INSTRUCTIONS
from benchgate.records.result import Result

Counts = Mapping[tuple[str, str], int]
"""By name and metric."""

_DRIFT = Fraction(1, 5)
"""The part of its margin that a value must move by to be refreshed."""
_DIGITS = 4


def counts_of(result: Result) -> Counts:
    """The allocator's instructions are left out: they jump with the heap's layout."""
    return {
        (row_name(result.case), found.metric.name): round(found.value)
        for found in result.measurements
        if found.metric.exact and found.metric != ALLOCATOR_INSTRUCTIONS
    }


def row_name(case: Case) -> str:
    """A script's benchmarks go by their names alone, as they do when it runs by itself."""
    return (case.name if case.kind == "compile_time" else case.label).strip()


def check_all(expectations: Sequence[Expectation], counts: Counts) -> list[Check]:
    """Give a check for each expectation, and then for each count that has none."""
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
    """Leave small moves alone, so that a change's diff shows only what the change did."""
    return [_refreshed(row, counts.get((row.name, row.metric), row.value)) for row in expectations]


def _refreshed(row: Expectation, actual: int) -> Expectation:
    if abs(actual - row.value) <= _DRIFT * _band(row):
        return row
    truncated = replace(row, value=actual - actual % 10 ** max(len(str(actual)) - _DIGITS, 0))
    # Under a margin of 0.001, the truncated value could fail against the count it came from.
    return replace(row, value=actual) if check_one(truncated, actual).failed else truncated


def _band(row: Expectation) -> Fraction:
    return row.value * Fraction(row.margin)
