"""How to start an interpreter that can count instructions."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Launch:
    source: str
    """What does the counting. Counts from different sources are not comparable."""
    wrapper: list[str]
    """The words that go before the interpreter."""
    python: str
    """The interpreter itself: valgrind would not follow a script that starts it."""
    variables: dict[str, str]
    """The whole environment."""
