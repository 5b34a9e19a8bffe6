"""What PyTorch's compile-time dashboards read: a scribe logger, and the database's v3 records."""

from collections.abc import Iterator, Mapping
from typing import Any

from benchgate.records.metric import COMPILE_INSTRUCTIONS, WORK_INSTRUCTIONS
from benchgate.records.result import Measurement, Result
from benchgate.scribe.spool import Struct

LOGGER = Struct(
    "TorchBenchmarkCompileTime",
    """
struct TorchBenchmarkCompileTimeLogEntry {
  4: optional string commit_sha;
  6: optional i64 time;
  7: optional i64 instruction_count;
  8: optional string name;
  16: optional i64 commit_date;
  17: optional string github_run_id;
  18: optional string github_run_attempt;
  20: optional bool github_ref_protected;
  21: optional string github_ref;
  25: optional i64 weight;
  26: optional string github_job;
  27: optional string github_triggering_actor;
  28: optional string github_run_number_str;
}
""",
)


def scribe_entries(result: Result) -> Iterator[tuple[Struct, dict[str, Any]]]:
    for found in result.measurements:
        if found.metric in (WORK_INSTRUCTIONS, COMPILE_INSTRUCTIONS):
            yield LOGGER, {"name": result.case.name, "instruction_count": round(found.value)}


def stored_v3_record(result: Result, found: Measurement) -> dict[str, Any]:
    return v3_record(result.case.name, result.details, found.metric.name, found.value)


def v3_record(name: str, about: Mapping[str, Any], metric: str, value: float) -> dict[str, Any]:
    """Return one metric's record. ``about`` comes from ``describe``, or a result's details."""
    return {
        "benchmark": {
            "name": "pr_time_benchmarks",
            "mode": about.get("mode"),
            "extra_info": {key: about.get(key) for key in ("is_dynamic", "device", "description")},
        },
        "model": {"name": name, "type": about.get("category"), "backend": about.get("backend")},
        "metric": {"name": metric, "benchmark_values": [value]},
    }
