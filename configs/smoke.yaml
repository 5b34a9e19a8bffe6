# A few quick cases, to see that everything works.
name: smoke
rounds: 3
benchmarks:
  - {kind: function, path: benchmarks/smoke.py}
