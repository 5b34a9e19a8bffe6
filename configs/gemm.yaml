# A native client, run once for each problem. It needs a C++ compiler.
name: gemm
benchmarks:
  - {kind: command, path: benchmarks/gemm.py, build_dir: .}
