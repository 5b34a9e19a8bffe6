# Loading and querying a 1 MB trace with both built-in backends.
# benchmarks/generate_trace.py wrote the trace, and writes larger ones.
name: trace
rounds: 3
benchmarks:
  - {kind: trace, inputs: [benchmarks/training.json.gz], backends: [pandas, duckdb]}
