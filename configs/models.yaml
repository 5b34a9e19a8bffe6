# The building blocks of real models, eager and compiled. GPU cases are skipped without a GPU.
name: models
timeout: 600  # A training step compiles for minutes on a small machine.
benchmarks:
  - {kind: function, path: benchmarks/operators.py}
  - {kind: function, path: benchmarks/transformer.py}
