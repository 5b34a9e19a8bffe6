"""The columns of a table of results, whichever metrics were measured."""

from collections.abc import Sequence

from benchgate.records.comparison import Comparison
from benchgate.records.metric import METRICS, TIME
from benchgate.records.result import Result
from benchgate.reports import units
from benchgate.reports.text import one_line

_TITLES = {
    "peak_memory": "memory",
    "peak_device_memory": "device memory",
    "device_time": "device time",
    "flops_per_second": "throughput",
    "bytes_per_second": "throughput",
    "items_per_second": "throughput",
}


def result_columns(results: Sequence[Result]) -> dict[str, list[str]]:
    """By title, a cell for each result. The spread is that of the first column's metric."""
    present = dict.fromkeys(m.metric.name for result in results for m in result.measurements)
    names = [name for name in METRICS if name in present]
    names += [name for name in present if name not in METRICS]
    columns: dict[str, list[str]] = {}
    for name in names:
        found = [{m.metric.name: m for m in result.measurements}.get(name) for result in results]
        cells = columns.setdefault(_title(name), [""] * len(results))
        for row, measurement in enumerate(found):
            if measurement:
                shown = one_line(units.amount(measurement.value, measurement.metric))
                cells[row] = f"{cells[row]}, {shown}" if cells[row] else shown
        if name == names[0] and any(m and units.known(m.spread) for m in found):
            columns["spread"] = [
                f"±{units.percent(m.spread)}" if m and units.known(m.spread) else "" for m in found
            ]
    return columns


def comparison_cells(c: Comparison) -> dict[str, str]:
    return {
        "base": units.amount(c.base, c.metric),
        "head": units.amount(c.head, c.metric),
        "ratio": units.ratio(c.ratio, c.metric.exact),
        "95% interval": units.interval(c.low, c.high, c.metric.exact),
    }


def metric_suffix(name: str) -> str:
    """What follows a case's name in a row; wall time goes without saying."""
    return "" if name == TIME.name else f" {one_line(name)}"


def _title(metric: str) -> str:
    """A user's metric must not share a column with one of ours."""
    if metric in ("spread", *_TITLES.values()):
        return f'"{metric}"'
    return _TITLES.get(metric, one_line(metric))
