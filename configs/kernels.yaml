# A Triton kernel against torch. It is skipped without a GPU.
name: kernels
benchmarks:
  - {kind: function, path: benchmarks/kernels.py}
