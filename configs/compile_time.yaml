# What torch.compile costs: the instructions of its compile step, and wall time from cold caches.
# Without hardware counters the counts come from callgrind, which takes minutes for Inductor.
name: compile_time
rounds: 3
benchmarks:
  - {kind: compile_time, path: benchmarks/compilation.py}
