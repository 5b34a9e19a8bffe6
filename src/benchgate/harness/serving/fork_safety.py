"""Whether a process that has run a project's imports can still be forked for each round."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

import torch

from benchgate.harness.processes import children_by_parent

_ASK_NVML = "PYTORCH_NVML_BASED_CUDA_CHECK"
_HARMLESS_THREADS = {"jemalloc_bg_thd"}
"""pyarrow's allocator starts this one, and works without it in a fork."""


def can_fork() -> bool:
    touched_gpu: bool = torch.cuda.is_initialized()  # type: ignore[no-untyped-call]
    return sys.platform == "linux" and not touched_gpu and threading.active_count() == 1


@contextlib.contextmanager
def sparing_the_driver() -> Iterator[None]:
    """Have torch ask NVML, not the driver, whether there is a GPU.

    Some imports ask, such as torch.utils.cpp_extension, and once the driver has been asked no fork
    can use a GPU.
    """
    before = os.environ.get(_ASK_NVML)
    os.environ[_ASK_NVML] = "1"
    try:
        yield
    finally:
        if before is None:
            os.environ.pop(_ASK_NVML, None)
        else:
            os.environ[_ASK_NVML] = before


@contextlib.contextmanager
def noting_compilation() -> Iterator[list[object]]:
    """Yield a list that gets the path of each module that the block imports without bytecode."""
    compiled: list[object] = []
    original = SourceFileLoader.source_to_code

    def noting(loader: Any, data: Any, path: Any, *more: Any, **options: Any) -> Any:
        compiled.append(path)
        return original(loader, data, path, *more, **options)

    SourceFileLoader.source_to_code = noting  # type: ignore[method-assign, assignment]
    try:
        yield compiled
    finally:
        if SourceFileLoader.source_to_code is noting:  # A library may have wrapped it in turn.
            SourceFileLoader.source_to_code = original  # type: ignore[method-assign]


def shared_with_forks() -> set[str]:
    """Return the open files and shared memory through which one fork could affect the next."""
    found = set()
    for descriptor in list(Path("/proc/self/fd").iterdir()):
        with contextlib.suppress(FileNotFoundError):  # The one that listed the folder is closed.
            found.add(str(descriptor.readlink()))
    found = {name for name in found if Path(name).parent != Path("/dev")}
    mappings = map(str.split, os.fsdecode(Path("/proc/self/maps").read_bytes()).splitlines())
    return found | {f"shared memory at {fields[0]}" for fields in mappings if fields[1] == "rw-s"}


def find_hazard(shared_before: set[str], own_children: set[int]) -> str | None:
    """Return what imports did that would make a fork differ from a process that imported afresh."""
    if {*children_by_parent()[os.getpid()]} - own_children:
        return "started a process"
    if threading.active_count() > 1:
        return "started a thread"
    # Fork once before counting native threads, as OpenBLAS ends its own at a fork.
    if (pid := os.fork()) == 0:
        os._exit(torch.cuda._is_in_bad_fork())
    if os.waitpid(pid, 0)[1] or not can_fork():
        return "used the GPU"
    names = [task.read_text().strip() for task in Path("/proc/self/task").glob("*/comm")]
    if sum(name not in _HARMLESS_THREADS for name in names) > 1:
        return "started a thread"
    if torch.get_num_threads() > 1:
        return "raised torch's thread count"
    if shared := shared_with_forks() - shared_before:
        return f"left {min(shared)} open"
    return None
