"""What an entry's expansion is told about the run, and what it gives for each problem."""

import hashlib
import json
import re
from dataclasses import dataclass
from typing import Any

from benchgate.records.result import Side


@dataclass(frozen=True)
class Site:
    side: Side
    """The side whose suite this is."""
    roots: dict[Side, str]
    """The checkout of each side that needs commands."""
    folders: dict[Side, str]
    """Where each side's clients run."""
    output: str
    """The folder for result files."""
    generator: str = ""
    tokens: tuple[str, ...] = ()

    def result_file(self, group: str, index: int) -> str:
        safe = re.sub(r"[^\w.-]", "_", group)[:100].lstrip(".")
        return f"{self.output}/{safe}-{index:06d}.yaml"


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]
