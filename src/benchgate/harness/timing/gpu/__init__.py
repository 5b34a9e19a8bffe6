"""Timing on a CUDA or ROCm device."""
