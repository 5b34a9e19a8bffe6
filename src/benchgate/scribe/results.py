"""A run as scribe entries: its results, and what PyTorch's dashboards read."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchgate.plugins import find_kind, load_part
from benchgate.records.environment import Environment
from benchgate.records.rows import Row, shard_rows
from benchgate.records.run import Run, RunInfo, Shard
from benchgate.scribe.checks import SIGNPOST, signpost
from benchgate.scribe.logger import github_fields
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
    entries += [entry for shard in run.shards for entry in _pytorch_entries(run.info, shard)]
    structs = {struct for struct, _ in entries}
    lines = [struct.line(_cleaned(entry)) for struct, entry in entries]
    advice = "make the folder writable, then run `benchgate publish`"
    return len(lines) if lines and Spool(spool).add_run(run.info.id, structs, lines, advice) else 0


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


def _pytorch_entries(info: RunInfo, shard: Shard) -> Iterator[tuple[Struct, Fields]]:
    """Yield the kinds' own entries and the checks'. Base is left out: no field names a side."""
    context: Fields = {"time": int(info.started_at.timestamp()), "weight": 1}
    if environment := shard.environments.get("head"):
        context |= _commit(environment) | github_fields(environment.ci)
    for result in shard.results:
        if result.side == "head" and (kind := find_kind(result.case.kind)) and kind.scribe_entries:
            entries = load_part(kind.scribe_entries, f'the logger of "{result.case.kind}"')
            yield from ((struct, context | fields) for struct, fields in entries(result))
    job = context.pop("github_job", None)
    for check in shard.checks:
        yield SIGNPOST, context | signpost(check, job)


def _commit(environment: Environment) -> Fields:
    named, revision = environment.ci.get("SHA1"), environment.revision
    if revision and revision.commit.startswith(named or ""):
        return {"commit_sha": revision.commit, "commit_date": revision.committed_at}
    return {"commit_sha": named or environment.ci.get("GITHUB_SHA")}
