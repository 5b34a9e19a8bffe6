"""How a run ended."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from benchgate.errors import BenchgateError, ExitCode
from benchgate.records.run import Run

T = TypeVar("T")


@dataclass
class RunOutcome:
    run: Run
    exit_code: ExitCode
    results: str | None = None
    """Where the store has the run, if it does."""
    scribe: str | None = None
    problems: list[str] = field(default_factory=list)

    def try_step(self, step: Callable[[], T]) -> T | None:
        """One destination that is down must not keep the results from the others."""
        try:
            return step()
        except BenchgateError as error:
            self.problems.append(str(error))
            self.exit_code = max(self.exit_code, error.exit_code)
            return None
