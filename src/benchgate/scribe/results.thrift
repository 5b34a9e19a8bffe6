// One metric of one case on one side. A case with no measurement has one entry with no metric.
// A metric that has a verdict but was not measured has an entry with no value.
// Readers know fields by number: add new ones, and never reuse or retype a number.
struct BenchgateResultLogEntry {
  1: optional i64 time;  // when the run started, in seconds since the epoch
  2: optional i64 weight;
  3: optional string run_id;
  4: optional string suite;
  5: optional string mode;
  6: optional string target;

  10: optional string case_id;
  11: optional string kind;
  12: optional string group;
  13: optional string name;
  14: optional string params;  // a JSON object
  15: optional i32 threads;
  16: optional string side;
  17: optional string status;
  18: optional string reason;

  20: optional string metric;
  21: optional string unit;
  22: optional string better;
  23: optional string method;
  24: optional double value;
  25: optional i64 count;  // the value again, without rounding, when it is an integer
  26: optional double spread;
  27: optional i32 rounds;

  30: optional string verdict;  // on one side only: the head, unless the case has none
  31: optional string verdict_reason;
  32: optional double ratio;
  33: optional double low;
  34: optional double high;
  35: optional double threshold;
  36: optional bool gated;

  40: optional string commit_sha;
  41: optional i64 commit_date;
  42: optional bool dirty;
  43: optional string branch;
  44: optional string repository;

  50: optional string fingerprint;
  51: optional string hostname;
  52: optional string cpu;
  53: optional string gpu;
  54: optional string python;
  55: optional string torch;

  60: optional string github_ref;
  61: optional bool github_ref_protected;
  62: optional string github_run_id;
  63: optional string github_run_attempt;
  64: optional string github_run_number_str;
  65: optional string github_triggering_actor;
  66: optional string github_job;
}
