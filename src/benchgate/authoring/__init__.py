"""What the author of a benchmark file imports."""

from benchgate.authoring.decorator import Definition, Skipped, benchmark, declared_cases, skip
from benchgate.authoring.prepared import Timed, timed
from benchgate.authoring.recording import record

__all__ = [
    "Definition",
    "Skipped",
    "Timed",
    "benchmark",
    "declared_cases",
    "record",
    "skip",
    "timed",
]
