"""Continuous benchmarking for PyTorch and GPU code."""
