"""Asking Linux to let a thread keep its core for longer before it switches to another."""

import ctypes
import os
import platform
import re
import struct
import sys

LONG_SLICE_SECONDS = 0.016
"""About five times the kernel's own."""

_SCHED_SETATTR = {"x86_64": 314, "aarch64": 274}.get(platform.machine())
_ATTRIBUTES = struct.Struct("IIQiIQQQ")
"""``struct sched_attr``: size, policy, flags, nice, priority, runtime, deadline and period."""


def can_lengthen_slices() -> bool:
    """Return whether the kernel takes an ordinary thread's runtime as its slice, as 6.12 does."""
    version = [int(number) for number in re.findall(r"\d+", platform.release())[:2]]
    return sys.platform == "linux" and bool(_SCHED_SETATTR) and version >= [6, 12]


def lengthen_slices() -> None:
    """Ask for long slices. A refusal is ignored, as their effect is checked by timing."""
    policy, nice, runtime = os.sched_getscheduler(0), os.nice(0), round(LONG_SLICE_SECONDS * 1e9)
    attributes = _ATTRIBUTES.pack(_ATTRIBUTES.size, policy, 0, nice, 0, runtime, 0, 0)
    ctypes.CDLL(None).syscall(_SCHED_SETATTR, 0, attributes, 0)
