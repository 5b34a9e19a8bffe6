"""Shares its stem with ``../ops.py``, so the ids of both are made from their paths."""

from benchgate import benchmark


@benchmark
def add():
    return float
