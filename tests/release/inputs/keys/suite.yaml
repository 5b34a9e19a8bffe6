# Every key of a suite, and of each kind. Its cases are listed, and never measured.
name: keys
rounds: 2
timeout: 600
threshold: 3%
count_threshold: 0.01
expectations: expected.csv
budget: 10
spawn: false
preload: json
gated_metrics:
  - time
  - device_time
  - instructions
  - instruction_count
  - compile_time_instruction_count
  - allocator_instructions
  - peak_memory
  - peak_device_memory
  - flops_per_second
  - bytes_per_second
  - items_per_second
env: {MY_FLAG: 1}
pass_env: [HTTPS_PROXY, MY_*]
import_paths: [.]
build: "true"
targets:
  h100: {labels: [cuda, h100], shards: 2}
benchmarks:
  - {kind: function, path: ops.py, metrics: [time, instructions]}
  - path: other/ops.py
  - {kind: grouped, path: definitions.py, metrics: [time, instructions], compile: aot_eager}
  - kind: compile_time
    path: script.py
    metrics: [time, instruction_count, compile_time_instruction_count]
    iterations: 2
  - kind: command
    name: client
    argv: [echo, "{m}", "{mode}", "{output}"]
    params: {m: [256, 0.5, 1e-3, 3.10, 0123456, "256", true, [1, 2]], mode: no}
    build_dir: .
    metrics:
      time: {field: stats.median, unit: us}
      accuracy: {field: top1, better: higher, gate: true}
    profiler:
      argv: [echo, "{output}"]
      metrics: {misses: {field: llc.misses, unit: lines, better: lower}}
    requires: [cpu]
    timeout: 60
  - {kind: command, argv: [echo]}
  - {kind: command, path: problems.py, suite: plain, backcast: {tile: 4}, profiler: rocprofv3}
  - {kind: command, path: problems.py, suite: {"*": identified}}
  - kind: fuser
    path: ../measured/square.ir
    device: [cpu, cuda, "cuda:1"]
    fusers: [no_fuser]
    graphs: [square]
    threads: 2
  - kind: fuser
    path: ../measured/square.ir
    device: cpu
    fusers: [fuser0, fuser1, fuser2, fuser3, inductor, nnc-static, nnc-dynamic, nvfuser]
  - kind: trace
    inputs: [empty]
    data_dir: .
    backends: [pandas, duckdb, backend.py]
    tasks: [search_gemm_kernels, select_kernels, group_kernels]
    gemm_names: [gemm, nvjet]
    threads: 2
