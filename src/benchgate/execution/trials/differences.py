"""What two sides' pilots show to differ, apart from their time."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from benchgate.execution.checkouts.statements import changed_statements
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
_PAGES_NOISE, _THREADED_PAGES_NOISE = 0.03, 0.1
_MOST_PAGE_COUNTS = 6
_OTHER_STRIDES = (
    "the two sides' outputs have other strides, which may move a cost to the code that reads "
    "them; time that code too"
)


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


def inputs_are_random(base: Plan, head: Plan, base_again: Rerun) -> bool:
    """Return whether the sides' inputs differ in size because that size is random.

    It is random if base's inputs keep their size under the same seed, and not under another.
    A number that differs even under the same seed, such as a port, is not a size.
    """

    def differs(seed: int) -> bool:
        return shapes_differ(base.inputs, base_again(seed).get("inputs"))

    return shapes_differ(base.inputs, head.inputs) and not differs(0) and any(map(differs, (1, 2)))


def value_warnings(base: Plan, head: Plan, base_again: Rerun) -> list[str]:
    """Warn of outputs that differ, unless those of any two processes do, as a timestamp would."""
    if not values_differ(base.output, head.output):
        strides = [plan.habits.get("strides") for plan in (base, head)]
        return [_OTHER_STRIDES] if all(strides) and strides[0] != strides[1] else []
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


def cached_changes(head: Plan, base_code: Code, head_code: Code) -> list[str]:
    """Return a doubt for each changed function that only head's first call ran."""
    doubts = []
    for file, function in head.habits.get("first_only", ()):
        name = file.removeprefix(f"{head_code.root}/")
        if name in head_code.changed and not is_within(file, head_code.shared):
            changed = changed_statements(Path(base_code.root, name), Path(file))
            if any(statement.function == function for statement in changed):
                doubts.append(
                    f"{function} in {name} changed, but only the first call ran it; clear its "
                    "cache in each call, or make a first call in set-up to time the rest"
                )
    return doubts


def edited_fixtures(base_files: Sequence[str], base: Code, head: Code) -> list[str]:
    """Return a doubt for each ``conftest.py`` that differs, for a case whose inputs do too."""
    files = (Path(file) for file in base_files if is_within(file, [base.root]))
    names = [file.relative_to(base.root) for file in files if file.name == "conftest.py"]
    return [
        f"{name} changed, and the sides' inputs differ; change fixtures apart from the code"
        for name in names
        if not (after := Path(head.root, name)).exists()
        or after.read_bytes() != Path(base.root, name).read_bytes()
    ]


def lost_parallelism(base: Plan, head: Plan) -> list[str]:
    """Return a doubt, for a case with one core, if head would use fewer cores than base."""
    if base.gpu or head.gpu:
        return []
    if base.habits.get("helped") and not head.habits.get("helped"):
        what = "only base works in several threads or processes"
    elif head.habits.get("sets_threads") and not base.habits.get("sets_threads"):
        what = "only head sets torch's thread count"
    else:
        return []
    return [f"{what}, which one core cannot show; give the case threads=2 or more"]


class HeapCheck:
    """Notices when keeping freed memory, which steadies the timings, could hide a change."""

    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self._pages: dict[Side, int | None] = {}
        self._seconds: dict[Side, float] = {}
        self._noise = _PAGES_NOISE

    def allow_for_threads(self) -> None:
        """Need a larger difference, as threads share out their work, and so their heaps, anew."""
        self._noise = _THREADED_PAGES_NOISE

    def forget(self) -> None:
        """Have later processes keep freed memory, whatever the pilots found."""
        self._pages.clear()

    def count(self, children: Sequence[Child], seconds: Sequence[float]) -> None:
        """Have pilots count the fresh pages of a call, which takes so many ``seconds``."""
        sides = [child.side for child in children]
        self._seconds.update(zip(sides, seconds, strict=True))
        # Believe a difference only once the counts have stopped rising. The first calls reuse the
        # blocks that earlier ones left, such as a training step's gradients.
        earlier = None
        for _ in range(_MOST_PAGE_COUNTS):
            for child in children:
                child.renew()
            counts = ask_all(children, "fresh_pages")
            self._pages.update(zip(sides, counts, strict=True))
            settled = earlier and all(map(_has_settled, earlier, counts))
            if settled or (len(children) > 1 and not self.hides_a_change):
                break
            earlier = counts

    @property
    def hides_a_change(self) -> bool:
        base, head = self._pages.get("base"), self._pages.get("head")
        if base is None or head is None:
            return False
        matters = self._threshold / 2 * min(self._seconds.values()) / _FAULT_SECONDS
        return abs(head - base) > max(matters, _LEAST_PAGES, self._noise * max(base, head))


def _has_settled(before: int | None, now: int | None) -> bool:
    return before is None or now is None or now <= before * (1 + _PAGES_NOISE / 3)
