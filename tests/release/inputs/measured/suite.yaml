# Between them, these cases fill the lists that `--json` prints.
rounds: 2
threshold: 50%
budget: 0
expectations: expected.csv
benchmarks:
  - {kind: function, path: ops.py}
  - {kind: fuser, path: square.ir, fusers: [no_fuser, fuser3]}
