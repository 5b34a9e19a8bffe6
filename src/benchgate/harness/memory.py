"""A case's peak memory, and the layout of its heap."""

import contextlib
import random
from pathlib import Path

from benchgate.harness.workload import Reading
from benchgate.records.metric import PEAK_MEMORY


class HostMemory:
    """How far resident memory rose above what it was before set-up."""

    def __init__(self) -> None:
        self._start: int | None = None
        with contextlib.suppress(OSError, KeyError):
            Path("/proc/self/clear_refs").write_text("5")  # Resets the high-water mark.
            self._start = _peak_without_files()

    def readings(self) -> list[Reading]:
        if self._start is None:
            return []
        return [
            Reading(PEAK_MEMORY, "resident-growth", max(0, _peak_without_files() - self._start))
        ]


def _peak_without_files() -> int:
    """Leave out mapped files: a child maps torch's code afresh, page by page, as it runs it."""
    fields = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return 1024 * (int(fields["VmHWM"].split()[0]) - int(fields["RssFile"].split()[0]))


def shuffle_heap(seed: int) -> list[bytes]:
    """Allocate blocks of random sizes, to be kept while the case runs.

    Children of one parent would otherwise put every object at the same address, and an unlucky
    alignment would count as a property of the code instead of as noise between rounds.
    """
    draw = random.Random(seed)
    sizes = [size for size in range(16, 480, 16) for _ in range(draw.randrange(8))]
    sizes += [int(2 ** draw.uniform(9, 13)) for _ in range(draw.randrange(20, 80))]
    blocks = [bytes(size) for size in sizes]
    # The holes matter too: they decide which path malloc takes for each small tensor.
    return [block for block in blocks if draw.random() < 0.7]
