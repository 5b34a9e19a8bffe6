"""What two sides' pilots show to differ, apart from their time."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from benchgate.execution.processes.child import Child, ask_all
from benchgate.harness.side_code import Code, is_within
from benchgate.harness.workload import Plan
from benchgate.records.result import Side

Summary = list[Any] | None
"""A list of ``[description, tolerance, numbers]``, whose first number sets the scale."""
Rerun = Callable[[int], Mapping[str, Summary]]
"""Sets base up with a seed, and gives its ``inputs`` and first ``output``."""

_FAULT_SECONDS = 1e-6
"""Roughly what the kernel takes to hand out a page and to take it back."""
_LEAST_PAGES = 64
_PAGES_NOISE = 0.03


def shapes_differ(base: Summary, head: Summary) -> bool:
    shapes = [
        [leaf[0].partition(", not finite")[0] for leaf in side or ()] for side in (base, head)
    ]
    return all(shapes) and shapes[0] != shapes[1]


def values_differ(base: Summary, head: Summary) -> bool:
    if base is None or head is None:
        return False
    return [leaf[0] for leaf in base] != [leaf[0] for leaf in head] or any(
        abs(first - second) > tolerance * max(ours[0], theirs[0])
        for (_, tolerance, ours), (_, _, theirs) in zip(base, head, strict=True)
        for first, second in zip(ours, theirs, strict=True)
    )


def inputs_are_chance(base: Plan, head: Plan, base_again: Rerun) -> bool:
    """Return whether the sides' inputs differ in size, as base's own do only under another seed.

    A number that differs under the same seed too, such as a port, is no size.
    """

    def differs(seed: int) -> bool:
        return shapes_differ(base.inputs, base_again(seed).get("inputs"))

    return shapes_differ(base.inputs, head.inputs) and not differs(0) and any(map(differs, (1, 2)))


def value_warnings(base: Plan, head: Plan, base_again: Rerun) -> list[str]:
    """Warn of outputs that differ, unless those of any two processes do, as a timestamp would."""
    if not values_differ(base.output, head.output):
        return []
    if values_differ(base.output, base_again(0).get("output")):
        return []
    inputs = ["the two sides' inputs differ"] * values_differ(base.inputs, head.inputs)
    return [*inputs, "the two sides' outputs differ"]


def shared_builds(files: Mapping[Side, Sequence[str]], head: Code) -> list[str]:
    """Return a doubt for each library that both sides loaded from one cache of builds."""
    return [
        f"native sources changed, but both sides loaded {file}; build it in the checkout, or key "
        "that cache by the source"
        for file in sorted({*files["base"]} & {*files["head"]})
        if not is_within(file, [head.root, *head.shared])
    ]


class HeapCheck:
    """Notices when keeping freed memory, which steadies the timings, could hide a change."""

    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self._pages: dict[Side, int | None] = {}
        self._seconds: dict[Side, float] = {}

    def count(self, children: Sequence[Child], seconds: Sequence[float]) -> None:
        """Have pilots count the fresh pages of a call, which takes so many ``seconds``."""
        sides = [child.side for child in children]
        self._seconds.update(zip(sides, seconds, strict=True))
        # Count again before believing a difference: the first count reuses blocks that it frees.
        for _ in range(2):
            for child in children:
                child.renew()
            self._pages.update(zip(sides, ask_all(children, "fresh_pages"), strict=True))
            if len(children) > 1 and not self.hides_a_change:
                break

    @property
    def hides_a_change(self) -> bool:
        base, head = self._pages.get("base"), self._pages.get("head")
        if base is None or head is None:
            return False
        matters = self._threshold / 2 * min(self._seconds.values()) / _FAULT_SECONDS
        return abs(head - base) > max(matters, _LEAST_PAGES, _PAGES_NOISE * max(base, head))
