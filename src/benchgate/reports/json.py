"""What ``--json`` prints. A number that is not finite becomes null, as JSON has none."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from benchgate.records.case import Case
from benchgate.records.comparison import CaseNoise, Comparison, Explanation
from benchgate.records.metric import TIME
from benchgate.records.result import Result
from benchgate.records.run import Run, Shard
from benchgate.reports import summary
from benchgate.reports.speedups import Speedups, speedups

Json = dict[str, Any]


def cases_json(cases: Iterable[Case]) -> Json:
    return _finite({"cases": [_case(case) for case in cases]})


def run_json(run: Run) -> Json:
    document: Json = {
        "run_id": run.info.id,
        "suite": run.info.suite,
        "mode": run.info.mode,
        "started_at": run.info.started_at.isoformat(),
        "summary": str(summary.run_outcome(run)),
    }
    results = [(r, _place(shard)) for shard in run.shards for r in shard.results]
    if run.info.mode == "pr":
        document |= _comparisons(
            (c, _place(shard)) for shard in run.shards for c in shard.comparisons
        )
        document["explanations"] = [
            explanation_json(explanation) | {"target": shard.attempt.target}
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
        for target, part in summary.by_target(run).items()
        for found in speedups(part)
        for column in found.columns
    ]
    return _finite(document | {"warnings": summary.distinct(run.warnings)})


def export(run: Run) -> str:
    return json.dumps(run_json(run), indent=2) + "\n"


def comparisons_json(comparisons: Sequence[Comparison], warnings: Iterable[str]) -> Json:
    outcome: Json = {"summary": str(summary.comparisons_outcome(comparisons))}
    rows = _comparisons((comparison, {}) for comparison in comparisons)
    return _finite(outcome | rows | {"warnings": summary.distinct(warnings)})


def noise_json(rows: Iterable[CaseNoise], sources: Sequence[str]) -> Json:
    cases = [
        _case(row.case)
        | {"metric": row.metric.name}
        | _fields(row, "value", "noise", "detectable", "verdict", "reason")
        for row in rows
    ]
    return _finite({"cases": cases, "sources": sources})


def explanation_json(explanation: Explanation) -> Json:
    """Return the lines behind a time under ``lines``, and those of other metrics in ``metrics``."""
    timed = next((a for a in explanation.attributions if a.metric.unit == TIME.unit), None)
    seconds = {"base": "base_seconds", "head": "head_seconds"}
    return {
        "id": explanation.case_id,
        "note": explanation.note,
        "lines": [
            {seconds.get(key, key): value for key, value in asdict(line).items()}
            for line in (timed.lines if timed else ())
        ],
        "unexplained_seconds": timed and timed.unexplained,
        "metrics": [
            {"metric": each.metric.name, "lines": [*map(asdict, each.lines)]}
            | _fields(each, "added", "unexplained")
            for each in explanation.attributions
            if each is not timed
        ],
        "changes": [asdict(change) for change in explanation.changes],
        "functions": [asdict(change) for change in explanation.functions],
    }


def _place(shard: Shard) -> Json:
    return _fields(shard.attempt, "target", "shard") | {"host": summary.host(shard)}


def _speedups(found: Speedups, column: str) -> Json:
    """Return one implementation's speed-ups, in fields that are named in its kind's words."""
    baseline = found.baseline
    rows = {
        row: {"status": each.status}
        | ({baseline.flag: each.flag} if baseline.flag else {})
        | {"speedup": each.speedup, "noise": each.noise}
        | dict(zip(("low", "high"), each.interval or (), strict=False))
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
    return (
        _case(result.case)
        | {
            "status": result.status,
            "reason": result.reason,
            "metrics": {
                m.metric.name: {"value": m.value, "unit": m.metric.unit}
                | _fields(m, "spread", "rounds", "method")
                for m in result.measurements
            },
            "warnings": result.warnings,
            "details": result.details,
        }
        | ({"speedup": result.details["speedup"]} if "speedup" in result.details else {})
    )


def _comparisons(rows: Iterable[tuple[Comparison, Json]]) -> Json:
    ordered = sorted(rows, key=lambda row: summary.severity(row[0]))
    return {
        "comparisons": [_comparison(c) | extra for c, extra in ordered if c.gated],
        "reported": [_comparison(c) | extra for c, extra in ordered if not c.gated],
    }


def _comparison(comparison: Comparison) -> Json:
    return {
        **_case(comparison.case),
        "metric": comparison.metric.name,
        **_fields(comparison, "verdict", "ratio", "low", "high", "base", "head"),
        **_fields(comparison.metric, "unit", "better"),
        **_fields(comparison, "threshold", "rounds", "reason", "warnings", "reproduce"),
        **({"accepted": comparison.accepted} if comparison.accepted else {}),
    }


def _fields(record: object, *names: str) -> Json:
    return {name: getattr(record, name) for name in names}


def _finite(document: Json) -> Json:
    finite: Json = json.loads(json.dumps(document), parse_constant=lambda _: None)
    return finite
