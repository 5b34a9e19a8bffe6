"""The tables that the terminal, Markdown and HTML all show, as plain text cells."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from benchgate.records.comparison import Comparison, Explanation
from benchgate.records.expectation import Check
from benchgate.records.metric import BANDWIDTH, CALL_COUNTS, METRICS, TIME
from benchgate.records.result import Measurement, Result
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
_MOST_COLUMNS = 8
"""The most columns for users' metrics. A suite may have thousands, each in only one case."""
_MEDIANS = (
    "≈ marks rows where head ÷ base is not quite the ratio. Trust the ratio: benchgate pr takes it "
    "from turns that met the same noise, while base and head are each one side's own median."
)
_TITLES = {
    "peak_memory": "memory",
    "peak_device_memory": "device memory",
    "device_time": "device time",
    "flops_per_second": "throughput",
    "bytes_per_second": "throughput",
    "items_per_second": "throughput",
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
    """Return a table of operators, of functions, or both. With neither, one holds any note."""
    notes = (explanation.note,) if explanation.note else ()
    operators, functions = explanation.changes, explanation.functions
    tables = []
    if operators or (notes and not functions):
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


def result_columns(results: Sequence[Result]) -> dict[str, list[str]]:
    """Return the columns by title, with a cell for each result. "spread" is the first metric's."""
    measured = [{m.metric.name: m for m in result.measurements} for result in results]
    names = [name for name in METRICS if any(name in found for found in measured)]
    # Leave out a count that is zero in every case, as most have no graph to break.
    counted = {m.metric for result in results for m in result.measurements if m.value}
    names += [name for name, metric in CALL_COUNTS.items() if metric in counted]
    if len(own := _users_metrics(results)) <= _MOST_COLUMNS:
        names += own
    columns: dict[str, list[str]] = {}
    for name in names:
        found = [measurements.get(name) for measurements in measured]
        cells = columns.setdefault(_title(name), [""] * len(results))
        for row, measurement in enumerate(found):
            if measurement:
                shown = one_line(units.amount(measurement.value, measurement.metric))
                share = results[row].details.get("share_of_peak_bandwidth")
                shown += f" ({share:.0%} of peak)" if share and name == BANDWIDTH.name else ""
                cells[row] = f"{cells[row]}, {shown}" if cells[row] else shown
        if name == names[0] and any(m and units.known(m.spread) for m in found):
            columns["spread"] = list(map(_spread, found))
    return columns


def other_metrics(results: Sequence[Result], names: Mapping[str, str]) -> list[Table]:
    """Return a table with a row for each user's metric, if they are too many for columns."""
    if len(_users_metrics(results)) <= _MOST_COLUMNS:
        return []
    rows = [(r, m) for r in results for m in r.measurements if _is_users(m)]
    columns = {
        "value": [units.amount(m.value, m.metric) for _, m in rows],
        "spread": [_spread(m) for _, m in rows],
    }
    labels = [names[r.case.id] + metric_suffix(m.metric.name) for r, m in rows]
    return [Table("Other metrics", "case", labels, columns)]


def comparison_cells(c: Comparison) -> dict[str, str]:
    mark = "≈" if units.disagree(c.base, c.head, c.ratio) else ""
    return {
        "base": mark + units.amount(c.base, c.metric),
        "head": mark + units.amount(c.head, c.metric),
        "ratio": units.ratio(c.ratio, c.metric.exact),
        "95% interval": units.interval(c.low, c.high, c.metric.exact),
    }


def verdict_word(c: Comparison) -> str:
    return "accepted" if c.accepted else c.verdict


def comparisons_table(comparisons: Sequence[Comparison], names: Mapping[str, str]) -> Table:
    columns = defaultdict(list)
    for c in comparisons:
        for title, cell in (comparison_cells(c) | {"verdict": verdict_word(c)}).items():
            columns[title].append(cell)
    labels = [names[c.case.id] + metric_suffix(c.metric.name) for c in comparisons]
    return Table("", "case", labels, columns, comparison_notes(comparisons))


def comparison_notes(comparisons: Iterable[Comparison]) -> tuple[str, ...]:
    """Return the note that explains the mark ≈, if any of these comparisons has it."""
    return (_MEDIANS,) if any(units.disagree(c.base, c.head, c.ratio) for c in comparisons) else ()


def metric_suffix(name: str) -> str:
    """Return what follows a case's name in a row: the metric's name, or nothing for ``time``."""
    return "" if name == TIME.name else f" {one_line(name)}"


def _users_metrics(results: Sequence[Result]) -> list[str]:
    return [*dict.fromkeys(m.metric.name for r in results for m in r.measurements if _is_users(m))]


def _is_users(found: Measurement) -> bool:
    return found.metric.name not in METRICS and found.metric not in CALL_COUNTS.values()


def _spread(found: Measurement | None) -> str:
    return f"±{units.percent(found.spread)}" if found and units.known(found.spread) else ""


def _title(metric: str) -> str:
    """Return a metric's column title. A user's is quoted if it would clash with one of ours."""
    if metric in ("spread", *_TITLES.values()):
        return f'"{metric}"'
    return _TITLES.get(metric, one_line(metric))
