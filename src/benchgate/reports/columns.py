"""The columns of a table of results, whichever metrics were measured."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from benchgate.records.comparison import Comparison
from benchgate.records.metric import METRICS, TIME
from benchgate.records.result import Measurement, Result
from benchgate.reports import units
from benchgate.reports.tables import Table
from benchgate.reports.text import one_line

_MOST_COLUMNS = 8
"""The most columns for users' metrics. A suite may have thousands, each in only one case."""
_MEDIANS = (
    "≈ marks values that do not divide to the ratio. Each is one side's own median, which noise "
    "moves and rare slow calls do not. The verdict follows the ratio; benchgate pr takes that "
    "from paired turns, in which both sides meet the same noise."
)
_TITLES = {
    "peak_memory": "memory",
    "peak_device_memory": "device memory",
    "device_time": "device time",
    "flops_per_second": "throughput",
    "bytes_per_second": "throughput",
    "items_per_second": "throughput",
}


def result_columns(results: Sequence[Result]) -> dict[str, list[str]]:
    """Return the columns by title, with a cell for each result. "spread" is the first metric's."""
    measured = [{m.metric.name: m for m in result.measurements} for result in results]
    names = [name for name in METRICS if any(name in found for found in measured)]
    if len(own := _users_metrics(results)) <= _MOST_COLUMNS:
        names += own
    columns: dict[str, list[str]] = {}
    for name in names:
        found = [measurements.get(name) for measurements in measured]
        cells = columns.setdefault(_title(name), [""] * len(results))
        for row, measurement in enumerate(found):
            if measurement:
                shown = one_line(units.amount(measurement.value, measurement.metric))
                cells[row] = f"{cells[row]}, {shown}" if cells[row] else shown
        if name == names[0] and any(m and units.known(m.spread) for m in found):
            columns["spread"] = list(map(_spread, found))
    return columns


def other_metrics(results: Sequence[Result], names: Mapping[str, str]) -> list[Table]:
    """Return a table with a row for each user's metric, if they are too many for columns."""
    if len(_users_metrics(results)) <= _MOST_COLUMNS:
        return []
    rows = [(r, m) for r in results for m in r.measurements if m.metric.name not in METRICS]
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


def comparison_columns(comparisons: Sequence[Comparison]) -> dict[str, list[str]]:
    columns = defaultdict(list)
    for c in comparisons:
        for title, cell in (comparison_cells(c) | {"verdict": c.verdict}).items():
            columns[title].append(cell)
    return columns


def comparison_notes(comparisons: Iterable[Comparison]) -> tuple[str, ...]:
    """Return the note that explains the mark ≈, if any of these comparisons has it."""
    return (_MEDIANS,) if any(units.disagree(c.base, c.head, c.ratio) for c in comparisons) else ()


def metric_suffix(name: str) -> str:
    """Return what follows a case's name in a row: the metric's name, or nothing for ``time``."""
    return "" if name == TIME.name else f" {one_line(name)}"


def _users_metrics(results: Sequence[Result]) -> list[str]:
    present = dict.fromkeys(m.metric.name for result in results for m in result.measurements)
    return [name for name in present if name not in METRICS]


def _spread(found: Measurement | None) -> str:
    return f"±{units.percent(found.spread)}" if found and units.known(found.spread) else ""


def _title(metric: str) -> str:
    """Return a metric's column title. A user's is quoted if it would clash with one of ours."""
    if metric in ("spread", *_TITLES.values()):
        return f'"{metric}"'
    return _TITLES.get(metric, one_line(metric))
