"""A run as CSV: a row for each target, case, side and metric."""

import csv
import io
import json

from benchgate.records.rows import shard_rows
from benchgate.records.run import Run

_COLUMNS = (
    *("run_id", "target", "case_id", "name", "params", "token", "side", "status", "reason"),
    *("metric", "value", "unit", "direction", "method", "spread", "rounds"),
    *("verdict", "ratio", "low", "high", "commit", "fingerprint", "threads", "gated"),
)


def export(run: Run) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, _COLUMNS)
    writer.writeheader()
    for shard in run.shards:
        for row in shard_rows(run.info, shard):
            row["params"] = json.dumps(row["params"], ensure_ascii=False)
            writer.writerow({column: inert(row.get(column)) for column in _COLUMNS})
    return text.getvalue()


def inert(cell: object) -> object:
    """Put an apostrophe before text that starts like a formula, which a spreadsheet would run."""
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{cell}"
    return cell
