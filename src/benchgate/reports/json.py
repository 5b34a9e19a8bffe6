"""What ``--json`` prints. A number that is not finite becomes null, as JSON has none."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from benchgate.records.case import Case
from benchgate.records.comparison import CaseNoise, Comparison
from benchgate.records.result import Result
from benchgate.records.run import Run, Shard
from benchgate.reports.speedups import Speedups, speedups
from benchgate.reports.summary import (
    by_target,
    comparisons_outcome,
    distinct,
    host,
    run_outcome,
    severity,
)

Json = dict[str, Any]


def cases_json(cases: Iterable[Case]) -> Json:
    return _finite_fields({"cases": [_case(case) for case in cases]})


def run_json(run: Run) -> Json:
    document: Json = {
        "run_id": run.info.id,
        "suite": run.info.suite,
        "mode": run.info.mode,
        "started_at": run.info.started_at.isoformat(),
        "summary": str(run_outcome(run)),
    }
    results = [(r, _place(shard)) for shard in run.shards for r in shard.results]
    if run.info.mode == "pr":
        document |= _comparisons(
            (c, _place(shard)) for shard in run.shards for c in shard.comparisons
        )
        document["explanations"] = [
            {
                "id": explanation.case_id,
                "target": shard.attempt.target,
                "note": explanation.note,
                "changes": [asdict(change) for change in explanation.changes],
                "functions": [asdict(change) for change in explanation.functions],
            }
            for shard in run.shards
            for explanation in shard.explanations
        ]
        document["unmeasured"] = [
            _result(result) | place | {"side": result.side}
            for result, place in results
            if result.status != "ok"
        ]
    else:
        document["cases"] = [_result(result) | place for result, place in results]
    document["shards"] = [_place(shard) | {"lost": not shard.environments} for shard in run.shards]
    document["checks"] = [
        asdict(check) | {"failed": check.failed, "target": shard.attempt.target}
        for shard in run.shards
        for check in shard.checks
    ]
    document["speedups"] = [
        _speedups(found, column) | {"target": target}
        for target, part in by_target(run).items()
        for found in speedups(part)
        for column in found.columns
    ]
    return _finite_fields(document | {"warnings": distinct(run.warnings)})


def export(run: Run) -> str:
    return json.dumps(run_json(run), indent=2) + "\n"


def comparisons_json(comparisons: Sequence[Comparison], warnings: Iterable[str]) -> Json:
    return _finite_fields(
        {
            "summary": str(comparisons_outcome(comparisons)),
            **_comparisons((comparison, {}) for comparison in comparisons),
            "warnings": distinct(warnings),
        }
    )


def noise_json(rows: Iterable[CaseNoise], sources: Sequence[str]) -> Json:
    cases = [
        _case(row.case)
        | {
            "metric": row.metric.name,
            "value": row.value,
            "noise": row.noise,
            "detectable": row.detectable,
            "verdict": row.verdict,
            "reason": row.reason,
        }
        for row in rows
    ]
    return _finite_fields({"cases": cases, "sources": sources})


def _place(shard: Shard) -> Json:
    return {"target": shard.attempt.target, "shard": shard.attempt.shard, "host": host(shard)}


def _speedups(found: Speedups, column: str) -> Json:
    """Return one implementation's speed-ups, in fields that are named in its kind's words."""
    baseline = found.baseline
    rows = {
        row: {"status": each.status}
        | ({baseline.flag: each.flag} if baseline.flag else {})
        | {"speedup": each.speedup, "noise": each.noise}
        for row, each in found.columns[column].items()
    }
    return {
        "device": found.device,
        baseline.parameter: column,
        f"{baseline.row}s": rows,
        "geometric_mean": found.mean(column),
        "covers": list(found.covered(column)),
    }


def _case(case: Case) -> Json:
    return {"id": case.id, "name": case.name, "params": case.params, "token": case.token}


def _result(result: Result) -> Json:
    return _case(result.case) | {
        "status": result.status,
        "reason": result.reason,
        "metrics": {
            measurement.metric.name: {
                "value": measurement.value,
                "unit": measurement.metric.unit,
                "spread": measurement.spread,
                "rounds": measurement.rounds,
                "method": measurement.method,
            }
            for measurement in result.measurements
        },
        "warnings": result.warnings,
        "details": result.details,
    }


def _comparisons(rows: Iterable[tuple[Comparison, Json]]) -> Json:
    ordered = sorted(rows, key=lambda row: severity(row[0]))
    return {
        "comparisons": [_comparison(c) | extra for c, extra in ordered if c.gated],
        "reported": [_comparison(c) | extra for c, extra in ordered if not c.gated],
    }


def _comparison(comparison: Comparison) -> Json:
    return _case(comparison.case) | {
        "metric": comparison.metric.name,
        "verdict": comparison.verdict,
        "ratio": comparison.ratio,
        "low": comparison.low,
        "high": comparison.high,
        "base": comparison.base,
        "head": comparison.head,
        "unit": comparison.metric.unit,
        "better": comparison.metric.better,
        "threshold": comparison.threshold,
        "rounds": comparison.rounds,
        "reason": comparison.reason,
        "warnings": comparison.warnings,
        "reproduce": comparison.reproduce,
    }


def _finite_fields(fields: Json) -> Json:
    return {name: _finite(value) for name, value in fields.items()}


def _finite(value: object) -> object:
    if isinstance(value, dict):
        return _finite_fields(value)
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value
