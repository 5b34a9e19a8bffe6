"""A run as CSV: a row for each target, case, side and metric."""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Iterator

from benchgate.records.run import Run, Shard

_COLUMNS = (
    *("run_id", "target", "case_id", "name", "params", "token", "side", "status", "reason"),
    *("metric", "value", "unit", "direction", "method", "spread", "rounds"),
    *("verdict", "ratio", "low", "high", "commit", "fingerprint", "threads", "gated"),
)
_OF_A_VERDICT = ("verdict", "ratio", "low", "high", "gated")


def export(run: Run) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, _COLUMNS)
    writer.writeheader()
    for shard in run.shards:
        for row in _rows(run.info.id, shard):
            writer.writerow({column: inert(cell) for column, cell in row.items()})
    return text.getvalue()


def _rows(run_id: str, shard: Shard) -> Iterator[dict[str, object]]:
    verdicts: dict[str, dict[str, dict[str, object]]] = defaultdict(dict)
    for c in shard.comparisons:
        verdicts[c.case.id][c.metric.name] = {name: getattr(c, name) for name in _OF_A_VERDICT}
    in_head = {result.case.id for result in shard.results if result.side == "head"}
    for result in shard.results:
        case = result.case
        environment = shard.environments.get(result.side)
        row: dict[str, object] = {
            "run_id": run_id,
            "target": shard.attempt.target,
            "case_id": case.id,
            "name": case.name,
            "params": json.dumps(case.params, ensure_ascii=False),
            "token": case.token,
            "threads": case.threads,
            "side": result.side,
            "status": result.status,
            "reason": result.reason,
            "commit": environment and environment.revision and environment.revision.commit,
            "fingerprint": environment and environment.fingerprint,
        }
        own = verdicts.pop(case.id, {}) if result.side == "head" or case.id not in in_head else {}
        for measurement in result.measurements:
            yield {
                **row,
                **own.pop(measurement.metric.name, {}),
                "metric": measurement.metric.name,
                "value": measurement.value,
                "unit": measurement.metric.unit,
                "direction": measurement.metric.better,
                "method": measurement.method,
                "spread": measurement.spread,
                "rounds": measurement.rounds,
            }
        if result.measurements:  # Such as a count that failed, in a case whose time did not.
            yield from (row | verdict | {"metric": metric} for metric, verdict in own.items())
        else:
            yield row | next(iter(own.values()), {})


def inert(cell: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{cell}"
    return cell
