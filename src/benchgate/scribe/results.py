"""A run's results as scribe entries."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchgate.errors import InfrastructureError
from benchgate.records.comparison import Comparison
from benchgate.records.environment import Environment
from benchgate.records.result import Measurement, Result
from benchgate.records.rows import shard_rows
from benchgate.records.run import Run, RunInfo, Shard
from benchgate.scribe.context import github_fields
from benchgate.scribe.pytorch import pytorch_entries
from benchgate.scribe.spool import Spool, Struct

Fields = dict[str, Any]


def spool_results(run: Run, spool: Path) -> int:
    """Spool all of a run's entries. Return how many, or 0 if the run was spooled before."""
    source = Path(__file__).with_suffix(".thrift").read_text(encoding="utf-8")
    own = Struct("BenchgateResult", source)
    entries = [(own, entry) for shard in run.shards for entry in _entries(run.info, shard)]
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


def _entries(info: RunInfo, shard: Shard) -> Iterator[Fields]:
    run = {
        "time": int(info.started_at.timestamp()),
        "weight": 1,
        "run_id": info.id,
        "suite": info.suite,
        "mode": info.mode,
        "target": shard.attempt.target,
    }
    places = {side: _environment(found) for side, found in shard.environments.items()}
    for result, metric, measurement, comparison in shard_rows(shard):
        common = run | _result(result) | places.get(result.side, {})
        yield common | {"metric": metric} | _measurement(measurement) | _verdict(comparison)


def _result(result: Result) -> Fields:
    case = result.case
    return {
        "case_id": case.id,
        "kind": case.kind,
        "group": case.group,
        "name": case.name,
        "params": json.dumps(case.params, sort_keys=True),
        "threads": case.threads,
        "side": result.side,
        "status": result.status,
        "reason": result.reason or None,
    }


def _measurement(measurement: Measurement | None) -> Fields:
    if measurement is None:
        return {}
    value = measurement.value
    return {
        "unit": measurement.metric.unit,
        "better": measurement.metric.better,
        "method": measurement.method,
        "value": float(value),
        # Thrift has no unsigned type, and a count that does not fit would cost the whole entry.
        "count": value if isinstance(value, int) and abs(value) < 2**63 else None,
        "spread": measurement.spread,
        "rounds": measurement.rounds,
    }


def _verdict(comparison: Comparison | None) -> Fields:
    if comparison is None:
        return {}
    return {
        "verdict": comparison.verdict,
        "verdict_reason": comparison.reason,
        "ratio": comparison.ratio,
        "low": comparison.low,
        "high": comparison.high,
        "threshold": comparison.threshold,
        "gated": comparison.gated,
    }


def _environment(environment: Environment) -> Fields:
    fields: Fields = {
        "fingerprint": environment.fingerprint,
        "hostname": environment.host.hostname,
        "cpu": environment.host.cpu,
        "gpu": environment.gpus[0].model if environment.gpus else None,
        "python": environment.software.python,
        "torch": environment.software.torch,
        **github_fields(environment.ci),
    }
    if revision := environment.revision:
        fields |= {
            "commit_sha": revision.commit,
            "commit_date": revision.committed_at,
            "dirty": revision.dirty,
            "branch": revision.branch,
            "repository": revision.repository,
        }
    return fields


def _cleaned(entry: Fields) -> Fields:
    """Drop fields that are None, and replace lone surrogates, which Thrift's UTF-8 cannot hold."""
    return {
        name: value.encode(errors="replace").decode() if isinstance(value, str) else value
        for name, value in entry.items()
        if value is not None
    }
