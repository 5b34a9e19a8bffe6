"""``kind: trace``: how fast backends load and query Kineto traces."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchgate.errors import InputError, unknown
from benchgate.kinds.trace import extra_metrics
from benchgate.kinds.trace.tasks import GEMM_NAMES, TASKS
from benchgate.plugins import Kind, check_threads, refuse_empty
from benchgate.records.metric import FIRST_CALL

BUILT_IN = ("pandas", "duckdb")


@dataclass(frozen=True)
class Options:
    inputs: tuple[str, ...]
    """Files, or bare names of those in ``data_dir``."""
    backends: tuple[str, ...] = BUILT_IN
    tasks: tuple[str, ...] = TASKS
    gemm_names: tuple[str, ...] = GEMM_NAMES
    data_dir: Path = Path()
    threads: int = 1

    def __post_init__(self) -> None:
        refuse_empty(self, "inputs", "backends", "tasks", "gemm_names")
        check_threads(self.threads)
        for backend in self.backends:
            if backend not in BUILT_IN and not backend.endswith(".py"):
                raise InputError(unknown("backend", backend, (*BUILT_IN, "your own .py file")))


def _metrics(options: Mapping[str, Any]) -> list[str] | None:
    if set(options["backends"]) - set(BUILT_IN):
        return None  # A user's backend names its metrics as it runs.
    return [FIRST_CALL.name, *extra_metrics.TOTALS]


KIND = Kind(Options, cases=f"{__name__}.cases", metrics=_metrics)
