"""The suites that ship with benchgate, and their benchmarks."""
