"""A regression that a team has accepted, as its repository records it."""

from dataclasses import dataclass

ACCEPTED_FILE = "benchgate-accepted.yaml"
"""In the repository's top folder."""


@dataclass(frozen=True, kw_only=True)
class Acceptance:
    case: str
    """The case's token."""
    id: str = ""
    metric: str = "time"
    target: str = ""
    """Empty is every target."""
    ratio: float | None = None
    """Head over base, as it was measured. It is for readers, and decides nothing."""
    limit: float | None = None
    """The worst ratio that is accepted."""
    limit_value: float | None = None
    """The worst value that is accepted, where one side is zero and there is no ratio."""
    reason: str
    run: str = ""
    base: str = ""
    head: str = ""
    """With ``base``, the commits that ``run`` compared. Empty if head had uncommitted edits."""

    @property
    def key(self) -> tuple[str, ...]:
        """What identifies an entry, whatever its reason and its limit."""
        return self.id or self.case, self.metric, self.target, self.run
