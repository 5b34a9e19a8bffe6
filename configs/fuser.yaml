# Chains of operators from real models, under each fuser. A fuser that this torch lacks is skipped,
# and so are GPU cases without a GPU.
name: fuser
timeout: 600  # Inductor's first compile takes minutes on a small, busy machine.
benchmarks:
  - {kind: fuser, path: benchmarks/graphs.py, device: [cpu, cuda]}
