"""Continuous benchmarking for PyTorch and GPU code."""

import importlib
from typing import TYPE_CHECKING, Any

from benchgate.authoring import benchmark, record, skip, timed

if TYPE_CHECKING:
    from benchgate.kinds.compile_time.base import BenchmarkBase
    from benchgate.kinds.trace.analysis import TraceAnalysis
    from benchgate.scribe.logger import make_scribe_logger
    from benchgate.store.query import load

__all__ = [
    "BenchmarkBase",
    "TraceAnalysis",
    "benchmark",
    "load",
    "make_scribe_logger",
    "record",
    "skip",
    "timed",
]

# Benchmark files import this package in interpreters that have none of our dependencies.
_LAZY = {
    "BenchmarkBase": "benchgate.kinds.compile_time.base",
    "TraceAnalysis": "benchgate.kinds.trace.analysis",
    "load": "benchgate.store.query",
    "make_scribe_logger": "benchgate.scribe.logger",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name]), name)
