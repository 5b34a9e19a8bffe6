"""A result held against the value that a file expects of it."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

Finding = Literal[
    "PASS", "REGRESSION", "WIN", "MISSING RESULT", "MISSING REGRESSION TEST", "SKIPPED"
]


@dataclass(frozen=True)
class Expectation:
    name: str
    metric: str
    value: int
    margin: Decimal
    """A fraction of the value, exactly as typed: a float would move the band's edges."""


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

    @property
    def change(self) -> float | None:
        """From the expected value to the actual one, as a fraction."""
        if self.actual is None or not self.expected:
            return None
        return (self.actual - self.expected) / self.expected
