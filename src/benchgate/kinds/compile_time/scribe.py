"""The scribe logger that PyTorch's compile-time dashboards read."""

LOGGER = "TorchBenchmarkCompileTime"
SOURCE = """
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
"""
