"""``kind: grouped``: definitions in the style of PyTorch's ``benchmarks/instruction_counts``."""
