"""A result held against the value that a file expects of it."""

from dataclasses import dataclass
from typing import Literal

Finding = Literal["PASS", "REGRESSION", "WIN", "MISSING RESULT", "MISSING REGRESSION TEST"]


@dataclass(frozen=True)
class Check:
    name: str
    metric: str
    finding: Finding
    actual: int | None = None
    expected: int | None = None
    margin: float | None = None
    """A fraction of the expected value."""

    @property
    def failed(self) -> bool:
        return self.finding in ("REGRESSION", "WIN", "MISSING RESULT")
