"""What listing a ``command`` entry needs to know about the run: its sides and its folders."""

import re
from dataclasses import dataclass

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
        safe = re.sub(r"[^\w.-]", "_", group).lstrip(".-")
        # Cut it short: a file's name holds 255 bytes, and a profiler adds to this one.
        stem = safe.encode()[:200].decode(errors="ignore") or "problem"
        return f"{self.output}/{stem}-{index:06d}.yaml"
