"""A shard as rows: one for each case, side and metric."""

from collections import defaultdict
from collections.abc import Iterator

from benchgate.records.comparison import Comparison
from benchgate.records.result import Measurement, Result
from benchgate.records.run import Shard


def shard_rows(shard: Shard) -> Iterator[tuple[Result, Measurement | None, Comparison | None]]:
    """A result that measured nothing has one row, with no measurement."""
    compared: dict[str, dict[str, Comparison]] = defaultdict(dict)
    for comparison in shard.comparisons:
        compared[comparison.case.id][comparison.metric.name] = comparison
    in_head = {result.case.id for result in shard.results if result.side == "head"}
    for result in shard.results:
        # A verdict is on one side's row only, so that counting rows counts verdicts.
        judged = result.side == "head" or result.case.id not in in_head
        verdicts = compared.get(result.case.id, {}) if judged else {}
        for measurement in result.measurements:
            yield result, measurement, verdicts.get(measurement.metric.name)
        if not result.measurements:
            yield result, None, next(iter(verdicts.values()), None)
