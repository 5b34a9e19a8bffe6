"""What a backend's author subclasses. Kineto's backends import this module as ``.common``."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass, field

DEFAULT_METRICS = ["latency"]


@dataclass
class TraceAnalysisMetrics:
    latency: dict[str, float] = field(default_factory=dict)
    """Seconds, by task; benchgate fills it, so a backend need not."""
    peak_mem: dict[str, float] = field(default_factory=dict)
    """Bytes, by task; benchgate fills it, so a backend need not."""
    extra_metrics: dict[str, float] = field(default_factory=dict)
    """The backend's own numbers, which are stored with the case."""


class TraceAnalysis:
    """A backend: ``load``, and one method without arguments for each task."""

    name: str

    def __init__(self, args: Namespace) -> None:
        self.output = TraceAnalysisMetrics()
        self.warmup: int = args.warmup
        self.iter: int = args.iter

    def load(self, input_file_path: str) -> None:
        """Read a trace, which is plain JSON in UTF-8."""
        raise NotImplementedError(f"{type(self).__name__} does not implement load")

    def run(self, task: str) -> Callable[[], object]:
        """Return the callable to time."""
        method: Callable[[], object] | None = getattr(self, task, None)
        if not callable(method):
            raise NotImplementedError(f'{type(self).__name__} has no task "{task}"')
        return method
