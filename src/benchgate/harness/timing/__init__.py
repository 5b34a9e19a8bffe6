"""Timing a call: warm-up, clocks, memory, and two sides taking turns."""
