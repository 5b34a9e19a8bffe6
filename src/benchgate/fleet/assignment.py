"""One shard's way through all its attempts."""

from dataclasses import dataclass, field, replace
from uuid import UUID

from benchgate.records.run import Attempt


@dataclass
class Assignment:
    attempt: Attempt
    waiting_since: float = 0.0
    sent_at: float = 0.0
    started_at: float | None = None
    agent: str | None = None
    flow_run: UUID | None = None
    setbacks: list[str] = field(default_factory=list)
    tried: set[str] = field(default_factory=set)
    unfit: set[str] = field(default_factory=set)
    """Agents that were alive to report a failure, and so would only fail again."""
    finished: bool = False
    lost: bool = False

    @property
    def open(self) -> bool:
        return not (self.finished or self.lost)

    def take_back(self) -> None:
        """Every attempt has a folder of its own, so one given up for dead overwrites nothing."""
        self.attempt = replace(self.attempt, number=self.attempt.number + 1)
        self.agent = self.flow_run = self.started_at = None
