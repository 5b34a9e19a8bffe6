import difflib
from dataclasses import dataclass
from pathlib import Path

from benchgate.kinds.trace.tasks import GEMM_NAMES, TASKS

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
        for key in ("inputs", "backends", "tasks", "gemm_names"):
            if not (given := getattr(self, key)) or not all(given):
                raise ValueError(f"{key} must list at least one name, and none may be empty")
        if not 1 <= self.threads <= 1024:
            raise ValueError(f"threads must be from 1 to 1024, not {self.threads}")
        for backend in self.backends:
            if backend not in BUILT_IN and not backend.endswith(".py"):
                close = difflib.get_close_matches(backend.lower(), BUILT_IN, n=1)
                advice = f"give {', '.join(BUILT_IN)}, or the path of your backend's .py file"
                advice = f'did you mean "{close[0]}"?' if close else advice
                raise ValueError(f'unknown backend "{backend}"; {advice}')
