"""What the control worker knows of one shard: who has it, and how its earlier attempts failed."""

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
    failures: list[str] = field(default_factory=list)
    """The reason for each attempt that failed."""
    tried: set[str] = field(default_factory=set)
    unfit: set[str] = field(default_factory=set)
    """Agents that reported a failure of this shard. They do not get it again."""
    finished: bool = False
    lost: bool = False
    unmatched: str = ""
    """The agent's message, if the run's filter selected no case."""

    @property
    def open(self) -> bool:
        """Whether the shard is still waiting or running."""
        return not (self.finished or self.lost)

    def take_back(self) -> None:
        """Take the shard from its agent, and number a new attempt.

        Each attempt uploads to its own folder, so an agent wrongly thought dead overwrites nothing.
        """
        self.attempt = replace(self.attempt, number=self.attempt.number + 1)
        self.agent = self.flow_run = self.started_at = None
