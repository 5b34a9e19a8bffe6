"""Keeping the allocator's luck out of a measurement, and noticing what that hides."""

import ctypes
import os
import platform
import random
import resource
from collections.abc import Callable

from benchgate.harness.processes import refuse_huge_pages

_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_LARGEST_HEAP_BLOCK = 32 << 20
"""The highest threshold that glibc accepts. Larger blocks are always mapped afresh."""
_LEAST_MAPPED_BLOCK = 128 << 10
"""The threshold that glibc starts with."""
_IS_MAPPED = 2
"""A bit of the size that is stored before a block."""
_SLIVER_SIZES = range(24, 136, 16)
_BIN_ENTRIES = 16
"""How many slivers to park in each bin. glibc 2.36 keeps seven, and a later one may keep more."""
_OWN_SETTINGS = (
    "MALLOC_TRIM_THRESHOLD_",
    "MALLOC_MMAP_THRESHOLD_",
    "MALLOC_MMAP_MAX_",
    "MALLOC_TOP_PAD_",
)
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


class _Usage(ctypes.Structure):
    """glibc's ``struct mallinfo``."""

    _fields_ = (
        *((name, ctypes.c_uint) for name in ("heap", "holes", "fast", "blocks", "mapped")),
        *((name, ctypes.c_uint) for name in ("unused", "fast_free", "used", "free", "top")),
    )


if _GLIBC:
    _GLIBC.malloc.restype, _GLIBC.mallinfo.restype = ctypes.c_void_p, _Usage


def keep_freed_memory() -> None:
    """Have glibc reuse what a call frees, unless the user has tuned it.

    It returns memory to the kernel only from the top of the heap. So the layout would decide
    whether every call faults its temporaries in again, which can take longer than its work.
    """
    if _GLIBC and not _is_tuned():
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, _LARGEST_HEAP_BLOCK)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, -1)


def count_fresh_pages(call: Callable[[], object]) -> int | None:
    """Make a call, and count the pages that it touches if no freed page is kept for it.

    That is the most that ``keep_freed_memory`` can hide, and it does not depend on the layout.
    Return None where nothing is hidden. The process is of no use for timing afterwards.
    """
    if not _GLIBC or _is_tuned():
        return None
    refuse_huge_pages()
    _GLIBC.mallopt(_M_MMAP_THRESHOLD, _LEAST_MAPPED_BLOCK)
    release_freed_memory()
    # Fill the large holes, or blocks would be put there and not be mapped afresh.
    for _ in range(_GLIBC.mallinfo().free // _LEAST_MAPPED_BLOCK):
        if ctypes.c_size_t.from_address(_GLIBC.malloc(_LEAST_MAPPED_BLOCK) - 8).value & _IS_MAPPED:
            break
    faults = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    call()
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - faults


def allocated_bytes() -> int:
    """Return the bytes that malloc has handed out and not got back, modulo 2**32."""
    usage = _GLIBC.mallinfo() if _GLIBC else _Usage()
    return int(usage.used + usage.mapped)


def _is_tuned() -> bool:
    tunables = os.environ.get("GLIBC_TUNABLES", "")
    return "glibc.malloc." in tunables or not os.environ.keys().isdisjoint(_OWN_SETTINGS)


def fill_small_bins() -> None:
    """Let a freed tensor's memory be reused by the next call.

    Aligning a tensor trims a sliver off each end. glibc parks up to seven slivers of a size, and a
    parked one keeps the freed block too small for another aligned tensor. Until its bins are full,
    every call would grow the heap: slower samples, and a peak of eight tensors where one is alive.
    """
    if _GLIBC:
        for size in _SLIVER_SIZES:
            for block in [_GLIBC.malloc(size) for _ in range(_BIN_ENTRIES)]:
                _GLIBC.free(ctypes.c_void_p(block))


def release_freed_memory() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)


def shuffle_heap(seed: int) -> list[bytes]:
    """Allocate blocks of random sizes, to be kept while the case runs.

    Children of one fork server would otherwise put every object at the same address, and an unlucky
    alignment would count as a property of the code instead of as noise between rounds.
    """
    draw = random.Random(seed)
    sizes = [size for size in range(16, 480, 16) for _ in range(draw.randrange(8))]
    sizes += [int(2 ** draw.uniform(9, 13)) for _ in range(draw.randrange(20, 80))]
    blocks = [bytes(size) for size in sizes]
    # The holes matter too: they decide which path malloc takes for each small tensor.
    return [block for block in blocks if draw.random() < 0.7]
