"""What the profiler saw of one side of a case, stack by stack."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

OVERHEAD = "overhead"
"""A rough estimate of the seconds that profiling added.

This and the next two are keys of ``Profile.values``, beside the metrics' names.
"""
LARGE_BYTES = "large_bytes"
"""What torch and Python allocated in blocks of a page or more."""
RUNS = "runs"
"""How often a line of the project ran."""


class Frame(NamedTuple):
    file: str
    """Empty for an operator, a kernel, a node of a backward pass, or one of Dynamo's reasons."""
    function: str
    line: int = 0
    """0 unless it is in the project."""


Stack = tuple[Frame, ...]
"""Lines of the project, the outermost first, and then what the last of them called."""


def project_part(stack: Stack) -> Stack:
    return tuple(frame for frame in stack if frame.line)


@dataclass(frozen=True)
class Profile:
    """One side's profile, as JSON values. Each frame is given once, and stacks refer to it."""

    frames: Sequence[Sequence[str | int]]
    values: Mapping[str, Sequence[tuple[Sequence[int], float]]]
    """By metric, pairs of a stack's indexes into ``frames``, and its value for one call."""
    plain_seconds: float | None
    """What a call took just before, with no profiler."""
    operators: Mapping[str, Sequence[float]]
    """Each operator's count and own seconds, for one call."""

    @classmethod
    def of(
        cls,
        values: Mapping[str, Mapping[Stack, float]],
        calls: int = 1,
        plain_seconds: float | None = None,
        operators: Mapping[str, Sequence[float]] | None = None,
    ) -> "Profile":
        indexes: dict[Frame, int] = {}
        rows = {
            name: [
                ([indexes.setdefault(frame, len(indexes)) for frame in stack], value / calls)
                for stack, value in by_stack.items()
                if value
            ]
            for name, by_stack in values.items()
        }
        return cls([*indexes], rows, plain_seconds, operators or {})

    def by_stack(self, name: str, convert: Callable[[Frame], Frame]) -> list[tuple[Stack, float]]:
        frames = [convert(Frame._make(frame)) for frame in self.frames]
        return [(tuple(frames[at] for at in stack), v) for stack, v in self.values.get(name, ())]
