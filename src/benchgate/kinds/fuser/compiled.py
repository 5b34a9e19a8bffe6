"""What a fuser made of a graph."""

from dataclasses import dataclass

from benchgate.kinds.fuser.graph import Function


@dataclass(frozen=True)
class Compiled:
    function: Function
    fused: bool
    """Whether two or more of the graph's operators run as one kernel."""
