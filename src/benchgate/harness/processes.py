"""Making sure that no process outlives its case, or takes others with it."""

import contextlib
import ctypes
import os
import signal
import sys
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_PR_SET_THP_DISABLE = 41
_PF_EXITING = 4


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), 0, 0, 0)


def die_with_parent() -> None:
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def refuse_huge_pages() -> None:
    _prctl(_PR_SET_THP_DISABLE, 1)


def die_first_without_memory() -> None:
    """Have the kernel, when out of memory, kill this process or its children before benchgate."""
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_bytes(b"1000")


def adopt_orphans() -> None:
    """Inherit descendants that left their process group, so that ``kill_orphans`` finds them."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def signal_group(pid: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, number)


def kill_orphans(spared: Collection[int] = ()) -> None:
    """Kill every child of this process, and then the children that those leave to it."""
    while has_children() and (orphans := {*children_by_parent()[os.getpid()]} - {*spared}):
        for pid in orphans:
            os.kill(pid, signal.SIGKILL)
        for pid in orphans:
            os.waitpid(pid, 0)


def is_ending(pid: int) -> bool:
    """Whether it has exited, or is being taken down."""
    try:
        return bool(int(_status(pid)[6]) & _PF_EXITING)
    except OSError:
        return True


def children_by_parent() -> defaultdict[int, list[int]]:
    children = defaultdict(list)
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):  # It has ended meanwhile.
            children[int(_status(int(folder.name))[1])].append(int(folder.name))
    return children


def has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _status(pid: int) -> list[bytes]:
    """Return the fields of /proc/PID/stat after the name, which may hold spaces and brackets."""
    return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
