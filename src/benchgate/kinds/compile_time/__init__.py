"""``kind: compile_time``: scripts written for PyTorch's ``BenchmarkBase``."""
