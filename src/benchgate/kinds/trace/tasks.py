"""The standard tasks: their names, and their right answers, worked out in plain Python.

Each built-in backend is checked against these answers, so they agree even when they run on
different agents. Ties are broken by name, or no two engines would give the same order.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

LOAD = "load"
GEMM_SEARCH = "search_gemm_kernels"
TASKS = (GEMM_SEARCH, "select_kernels", "group_kernels")
GEMM_NAMES = ("gemm", "Cijk_")
KERNEL_CATEGORIES = ("kernel", "Kernel")
"""The categories of a kernel's event. Older versions of Kineto wrote the capital."""
FIRST_KERNELS = 30

_SUMMING_ERROR = 1e-9


@dataclass(frozen=True)
class Answers:
    names: list[str]
    """Every kernel's name, in the order in which each first starts."""
    first: list[Sequence[Any]]
    groups: list[Sequence[Any]]

    @classmethod
    def of(cls, events: Sequence[dict[str, Any]]) -> "Answers":
        kernels = sorted(
            (float(event["ts"]), event["name"], float(event["dur"]))
            for event in events
            if event.get("cat") in KERNEL_CATEGORIES
        )
        durations = defaultdict(list)
        for _, name, duration in kernels:
            durations[name].append(duration)
        groups = [
            (name, math.fsum(each), math.fsum(each) / len(each), len(each))
            for name, each in durations.items()
        ]
        return cls(
            list(durations),
            [(start, duration, name) for start, name, duration in kernels[:FIRST_KERNELS]],
            sorted(groups, key=lambda group: (-group[3], group[0])),
        )

    def check(self, task: str, answer: Any, gemm_names: Sequence[str]) -> None:
        """Raise at the first row that differs."""
        gemms = [name for name in self.names if any(part in name for part in gemm_names)]
        in_order: tuple[Sequence[Any], ...] = (gemms, self.first, self.groups)
        expected = in_order[TASKS.index(task)]
        # Only sums may be off: a relative error in a timestamp would be whole seconds.
        tolerance = _SUMMING_ERROR if expected is self.groups else 0
        for number, (given, right) in enumerate(itertools.zip_longest(answer, expected), 1):
            if not _same(given, right, tolerance):
                raise ValueError(
                    f"the backend's answer to {task} is wrong, so it was not timed: "
                    f"row {number} is {given!r:.180}, and should be {right!r:.180}"
                )


def _same(given: Any, right: Any, tolerance: float) -> bool:
    if isinstance(right, float) and isinstance(given, float):
        return math.isclose(given, right, rel_tol=tolerance)
    if isinstance(right, list | tuple) and isinstance(given, tuple) and len(given) == len(right):
        return all(_same(*pair, tolerance) for pair in zip(given, right, strict=True))
    return bool(given == right)
