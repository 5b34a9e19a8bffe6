// A regression that a nightly paired run confirmed.
// Readers know fields by number: add new ones, and never reuse or retype a number.
struct BenchgateRegressionLogEntry {
  1: optional i64 time;  // when the night's run started, in seconds since the epoch
  2: optional i64 weight;
  3: optional string id;
  4: optional string run_id;
  5: optional string paired_run_id;

  10: optional string suite;
  11: optional string repository;
  12: optional string branch;
  13: optional string target;
  14: optional string case_id;
  15: optional string token;
  16: optional string metric;

  20: optional string base;
  21: optional string head;
  22: optional double ratio;  // head over base
  23: optional double low;
  24: optional double high;
  25: optional string bisect;
  26: optional string lines;  // FILE:LINE: SOURCE, one to a line, the costliest first
  27: optional string commit;  // the one that caused it, if the night found that
  28: optional string author;
  29: optional string subject;
}
