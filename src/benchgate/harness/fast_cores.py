"""The performance cores of a hybrid Intel processor. This has never run on one."""

from collections.abc import Iterable
from pathlib import Path

_LIST = Path("/sys/devices/cpu_core/cpus")


def fast_cores(allowed: Iterable[int]) -> set[int]:
    """Return those of the cores that are performance cores, or all of them if none is."""
    fast: set[int] = set()
    for span in _LIST.read_text().split(",") if _LIST.exists() else ():
        first, _, last = span.partition("-")
        fast.update(range(int(first), int(last or first) + 1))
    return fast.intersection(allowed) or set(allowed)
