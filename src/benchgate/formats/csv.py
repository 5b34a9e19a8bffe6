"""A run as CSV: a row for each target, case, side and metric."""

import csv
import io
import json
from collections.abc import Iterator

from benchgate.records.rows import shard_rows
from benchgate.records.run import Run, Shard

_COLUMNS = (
    *("run_id", "target", "case_id", "name", "params", "token", "side", "status", "reason"),
    *("metric", "value", "unit", "direction", "method", "spread", "rounds"),
    *("verdict", "ratio", "low", "high", "commit", "fingerprint", "threads", "gated"),
)
_VERDICT_COLUMNS = ("verdict", "ratio", "low", "high", "gated")


def export(run: Run) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, _COLUMNS)
    writer.writeheader()
    for shard in run.shards:
        for row in _rows(run.info.id, shard):
            writer.writerow({column: inert(cell) for column, cell in row.items()})
    return text.getvalue()


def _rows(run_id: str, shard: Shard) -> Iterator[dict[str, object]]:
    for result, metric, measurement, comparison in shard_rows(shard):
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
            "metric": metric,
            "commit": environment and environment.revision and environment.revision.commit,
            "fingerprint": environment and environment.fingerprint,
        }
        if measurement:
            row |= {
                "value": measurement.value,
                "unit": measurement.metric.unit,
                "direction": measurement.metric.better,
                "method": measurement.method,
                "spread": measurement.spread,
                "rounds": measurement.rounds,
            }
        if comparison:
            row |= {name: getattr(comparison, name) for name in _VERDICT_COLUMNS}
        yield row


def inert(cell: object) -> object:
    """Put an apostrophe before text that starts like a formula, which a spreadsheet would run."""
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{cell}"
    return cell
