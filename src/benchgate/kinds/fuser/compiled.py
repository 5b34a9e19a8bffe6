"""What a fuser made of a graph."""

from collections.abc import Callable
from dataclasses import dataclass

from benchgate.kinds.fuser.graph import Function


@dataclass(frozen=True)
class Compiled:
    function: Function
    fused: bool
    """Whether two or more of the graph's operators run as one kernel."""
    bypassed: Callable[[], bool] = lambda: False
    """Tells whether calls go around the fused kernels. It profiles, so only a pilot asks."""
