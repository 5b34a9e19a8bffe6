"""A run's results as scribe entries."""

import json
from pathlib import Path
from typing import Any

from benchgate.errors import InfrastructureError
from benchgate.records.rows import Row, shard_rows
from benchgate.records.run import Run, RunInfo
from benchgate.scribe.context import github_fields
from benchgate.scribe.pytorch import pytorch_entries
from benchgate.scribe.spool import Spool, Struct

Fields = dict[str, Any]

_COPIED = (
    *("run_id", "suite", "mode", "target", "case_id", "kind", "group", "name", "threads", "side"),
    *("status", "metric", "unit", "method", "spread", "rounds"),
    *("verdict", "verdict_reason", "ratio", "low", "high", "gated"),
    *("dirty", "branch", "repository", "fingerprint", "hostname", "cpu", "gpu", "python", "torch"),
)


def spool_results(run: Run, spool: Path) -> int:
    """Spool all of a run's entries. Return how many, or 0 if the run was spooled before."""
    source = Path(__file__).with_suffix(".thrift").read_text(encoding="utf-8")
    own = Struct("BenchgateResult", source)
    rows = (row for shard in run.shards for row in shard_rows(run.info, shard))
    entries = [(own, _entry(run.info, row)) for row in rows]
    entries += [entry for shard in run.shards for entry in pytorch_entries(run.info, shard)]
    structs = {struct for struct, _ in entries}
    lines = [struct.line(_cleaned(entry)) for struct, entry in entries]
    try:
        return len(lines) if lines and Spool(spool).add_run(run.info.id, structs, lines) else 0
    except OSError as error:
        raise InfrastructureError(
            f"cannot write to the scribe spool {spool}: {error.strerror}; "
            "make the folder writable, then run `benchgate publish`"
        ) from error


def _entry(info: RunInfo, row: Row) -> Fields:
    value = row.get("value")
    return {
        "time": int(info.started_at.timestamp()),
        "weight": 1,
        **{name: row.get(name) for name in _COPIED},
        "params": json.dumps(row["params"], sort_keys=True),
        "reason": row["reason"] or None,
        "better": row.get("direction"),
        "value": None if value is None else float(value),
        # Thrift has no unsigned type, and a count that does not fit would cost the whole entry.
        "count": value if isinstance(value, int) and abs(value) < 2**63 else None,
        "threshold": row.get("verdict_threshold"),
        "commit_sha": row.get("commit"),
        "commit_date": row.get("committed_at"),
        **github_fields(row.get("ci", {})),
    }


def _cleaned(entry: Fields) -> Fields:
    """Drop fields that are None, and replace lone surrogates, which Thrift's UTF-8 cannot hold."""
    return {
        name: value.encode(errors="replace").decode() if isinstance(value, str) else value
        for name, value in entry.items()
        if value is not None
    }
