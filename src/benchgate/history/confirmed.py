"""The steps in series that a paired run shows."""

from collections.abc import Callable, Iterator

from benchgate.history.records import ConfirmedStep, SuiteBranch
from benchgate.history.state import PairedRun
from benchgate.records.comparison import Comparison
from benchgate.records.metric import method_alone
from benchgate.records.run import Run


def steps_found(
    branch: SuiteBranch,
    record: PairedRun,
    paired: Run,
    wanted: Callable[[Comparison], bool] = lambda _: True,
) -> Iterator[ConfirmedStep]:
    """Yield a step for each wanted comparison that regressed or improved."""
    for shard in paired.shards:
        methods = {
            (result.case.id, found.metric): method_alone(found.method)
            for result in shard.results
            for found in result.measurements
        }
        for c in filter(wanted, shard.comparisons):
            method = methods.get((c.case.id, c.metric))
            if method and c.verdict in ("regressed", "improved"):
                fingerprint = shard.environments["head"].fingerprint
                series_id = branch.series_id(c.case.id, c.metric.name, method, fingerprint)
                sizes = c.base, c.head, c.ratio, c.verdict == "regressed"
                yield ConfirmedStep(series_id, record.base, record.head, *sizes, c.accepted)
