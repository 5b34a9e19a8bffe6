"""The benchmarks of the shipped suites."""
