"""Keeping the allocator's luck out of a measurement."""

import ctypes
import os
import platform
import random

_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_LARGEST_HEAP_BLOCK = 32 << 20
"""The highest threshold that glibc accepts. Larger blocks are always mapped afresh."""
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


def keep_freed_memory() -> None:
    """Have glibc reuse what a call frees, unless the user has tuned it.

    It returns memory to the kernel only from the top of the heap. So the layout would decide
    whether every call faults its temporaries in again, which can take longer than its work.
    """
    tuned = "glibc.malloc." in os.environ.get("GLIBC_TUNABLES", "")
    if _GLIBC and not tuned and os.environ.keys().isdisjoint(_OWN_SETTINGS):
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, _LARGEST_HEAP_BLOCK)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, -1)


def fill_small_bins() -> None:
    """Let a freed tensor's memory be reused by the next call.

    Aligning a tensor trims a sliver off each end. glibc parks up to seven slivers of a size, and a
    parked one keeps the freed block too small for another aligned tensor. Until its bins are full,
    every call would grow the heap: slower samples, and a peak of eight tensors where one is alive.
    """
    if _GLIBC:
        _GLIBC.malloc.restype = ctypes.c_void_p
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
