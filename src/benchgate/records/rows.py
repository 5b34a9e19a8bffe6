"""A shard as flat rows, from which its Parquet file, its CSV and its scribe entries are made."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from benchgate.records.comparison import Comparison
from benchgate.records.result import Measurement, Result
from benchgate.records.run import Shard


class Row(NamedTuple):
    result: Result
    metric: str | None
    measurement: Measurement | None
    comparison: Comparison | None


def shard_rows(shard: Shard) -> Iterator[Row]:
    """Yield a row for each case, side and metric that has a measurement or a verdict.

    A metric can have a verdict alone, as when counting failed in a case that was timed. A result
    that measured nothing at all has one row, with no metric and with the case's first verdict.
    """
    compared: dict[str, dict[str, Comparison]] = defaultdict(dict)
    for comparison in shard.comparisons:
        compared[comparison.case.id][comparison.metric.name] = comparison
    in_head = {result.case.id for result in shard.results if result.side == "head"}
    for result in shard.results:
        # A verdict is on one side's row only, so that counting rows counts verdicts.
        has_verdicts = result.side == "head" or result.case.id not in in_head
        verdicts = compared.pop(result.case.id, {}) if has_verdicts else {}
        if not result.measurements:
            yield Row(result, None, None, next(iter(verdicts.values()), None))
            continue
        for measurement in result.measurements:
            metric = measurement.metric.name
            yield Row(result, metric, measurement, verdicts.pop(metric, None))
        for metric, comparison in verdicts.items():
            yield Row(result, metric, None, comparison)
