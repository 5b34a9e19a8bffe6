"""Small tables that the terminal, Markdown and HTML all show, as plain text cells."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchgate.records.comparison import Explanation
from benchgate.records.expectation import Check
from benchgate.reports import units
from benchgate.reports.text import one_line, shortened

_SYMBOL_LIMIT = 160
_FINDINGS = {
    "REGRESSION": "REGRESSION: above what the file expects, by more than the margin.",
    "WIN": "WIN: below it by more than the margin. This fails too, until the file is refreshed.",
    "MISSING RESULT": "MISSING RESULT: the file expects a value that was not measured.",
    "MISSING REGRESSION TEST": "MISSING REGRESSION TEST: measured, but not in the file.",
    "SKIPPED": "SKIPPED: its case was skipped on this machine, so it was not checked.",
}


@dataclass(frozen=True)
class Table:
    title: str
    heading: str
    """The title of the first column, which holds ``names``."""
    names: list[str]
    columns: dict[str, list[str]]
    notes: tuple[str, ...] = ()


def explanation_tables(explanation: Explanation) -> list[Table]:
    """Return a table of operators, of functions, or both. With neither, one holds just the note."""
    notes = (explanation.note,) if explanation.note else ()
    operators, functions = explanation.changes, explanation.functions
    tables = []
    if operators or not functions:
        columns = {
            "base calls": [units.calls(change.base_calls) for change in operators],
            "head calls": [units.calls(change.head_calls) for change in operators],
            "base time": [units.quantity(change.base_seconds, "s") for change in operators],
            "head time": [units.quantity(change.head_seconds, "s") for change in operators],
        }
        names = [_symbol(change.name) for change in operators]
        tables.append(Table("Profile", "operator", names, columns, notes))
    if functions:
        columns = {
            "base": [units.calls(change.base) for change in functions],
            "head": [units.calls(change.head) for change in functions],
            "change": [_difference(change.head - change.base) for change in functions],
        }
        names = [_symbol(change.name) for change in functions]
        tables.append(Table("Instructions", "function", names, columns, () if tables else notes))
    return tables


def checks_table(checks: Sequence[Check]) -> Table:
    """Return a table of all the checks, the failed ones first."""
    rows = sorted(checks, key=lambda check: (not check.failed, check.finding == "PASS"))
    found = {check.finding for check in rows}
    columns = {
        "expected": [units.quantity(check.expected, "") for check in rows],
        "actual": [units.quantity(check.actual, "") for check in rows],
        "change": [units.change(check.change) for check in rows],
        "margin": [units.percent(check.margin) for check in rows],
        "finding": [str(check.finding) for check in rows],
    }
    names = [one_line(f"{check.name} {check.metric}") for check in rows]
    notes = tuple(note for finding, note in _FINDINGS.items() if finding in found)
    return Table("Expectations", "benchmark", names, columns, notes)


def _symbol(name: str) -> str:
    return shortened(one_line(name), _SYMBOL_LIMIT)


def _difference(count: float) -> str:
    return ("+" if count > 0 else "−" if count < 0 else "") + units.calls(abs(count))
