# Per-operator overhead in Python and C++, eager and TorchScript. The first run builds the C++.
name: grouped
rounds: 3
benchmarks:
  - {kind: grouped, path: benchmarks/overheads.py, metrics: [time, instructions]}
