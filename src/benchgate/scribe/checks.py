"""The outcomes of expectations, as the signposts that PyTorch's own check logs."""

import json
from typing import Any

from benchgate.records.expectation import Check, Finding
from benchgate.scribe.spool import Struct

SIGNPOST = Struct(
    "TorchOpenSourceSignpost",
    """
struct TorchOpenSourceSignpostLogEntry {
  4: optional string commit_sha;
  5: optional i64 commit_date;
  6: optional string github_ref;
  7: optional bool github_ref_protected;
  8: optional string github_run_attempt;
  9: optional string github_run_id;
  10: optional string github_run_number_str;
  11: optional string job_name;
  12: optional string github_triggering_actor;
  13: optional string name;
  14: optional string parameters;
  16: optional string subsystem;
  17: optional i64 time;
  18: optional i64 weight;
}
""",
)

_EVENTS: dict[Finding, str] = {
    "PASS": "pass",
    "REGRESSION": "fail_regression",
    "WIN": "fail_win",
    "MISSING RESULT": "fail_missing_result",
    "MISSING REGRESSION TEST": "missing_regression_test",
    "SKIPPED": "skipped",
}


def signpost(check: Check, job: str | bool | None) -> dict[str, Any]:
    parameters = {
        "benchmark_name": check.name,
        "metric_name": check.metric,
        "actual_value": check.actual,
        "expected_value": check.expected,
        "noise_margin": check.margin,
        "change_ratio": None if check.change is None else 100 * check.change,
    }
    return {
        "subsystem": "pr_time_benchmarks",
        "name": _EVENTS[check.finding],
        "parameters": json.dumps({k: v for k, v in parameters.items() if v is not None}),
        "job_name": job,
    }
