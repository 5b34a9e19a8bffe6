"""Noticing a callable whose work is done by its first call alone, as with a cached result."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any

import torch

from benchgate.harness.timing.state import State, first_argument
from benchgate.harness.tracing import is_case_code

_MOST_EVENTS = 5000
_LIBRARIES = tuple(f"{Path(torch.__file__).parents[1] / name}/" for name in ("torch", "numpy"))
_COMPILER = f"{Path(torch.__file__).parent / '_dynamo'}/"
_QUICK_SECONDS = 1e-4
"""A call that takes longer than this does some work."""
_IDLE_SECONDS = 2e-6
"""A call that is quicker than this has no time for more than a lookup or a small operator."""
_COLD_SECONDS = 1e-3
"""Cold caches and page faults do not make such a call take longer than this."""


@dataclass(frozen=True)
class Watched:
    """What ``watch`` saw of one call."""

    seconds: float
    """The thread's CPU time."""
    steps: int
    """The calls that the benchmark and its libraries made. Torch's and NumPy's are not counted."""
    returned: object
    version: int | None
    """A returned tensor's count of changes in place."""
    functions: set[tuple[str, str]]
    """The file and name of each function among the steps."""
    whole: bool
    """Whether the steps were counted to the call's end."""
    sets_threads: bool


def watch(call: Callable[[], object], state: State | None = None) -> Watched:
    """Make a call. Stop counting its steps once it imports or compiles, or there are plenty."""
    steps, events, functions, sets_threads = 0, 0, set(), False

    def count(frame: FrameType, event: str, callee: Any) -> None:
        nonlocal steps, events, sets_threads
        file, events = frame.f_code.co_filename, events + 1
        if events > _MOST_EVENTS or file.startswith(("<frozen importlib", _COMPILER)):
            sys.setprofile(None)
        elif event.endswith("call") and not file.startswith(_LIBRARIES) and is_case_code(file):
            steps += 1
            functions.add((file, frame.f_code.co_name))
            sets_threads |= callee is torch.set_num_threads
            if state and event == "call":
                state.note_function(frame)
        if state and event == "call" and frame.f_code.co_name == "put":
            state.note_queue(first_argument(frame))
        elif state and event == "c_call" and callee.__name__ in ("put", "put_nowait"):
            state.note_queue(callee.__self__)

    started = time.thread_time()
    if sys.getprofile() is None:
        sys.setprofile(count)
    try:
        returned = call()
    finally:
        if whole := sys.getprofile() is count:
            sys.setprofile(None)
    seconds = time.thread_time() - started
    tracked = isinstance(returned, torch.Tensor) and not returned.is_inference()
    version = returned._version if tracked else None  # type: ignore[attr-defined]
    return Watched(seconds, steps, returned, version, functions, whole, sets_threads)


def only_first_works(first: Watched, later: Watched, steady_seconds: float) -> bool:
    """Return whether later calls skip the first's work. A slow first call alone is no sign."""
    if steady_seconds > _QUICK_SECONDS or first.seconds < 10 * steady_seconds:
        return False
    kept = first.returned is later.returned and first.version == later.version
    kept &= first.returned is not None and not isinstance(first.returned, bool)
    fewer_steps = first.steps > later.steps
    if (kept and fewer_steps) or first.steps >= max(100, 20 * later.steps):
        return True
    plain = type(first.returned) in (int, float, str, bytes, list, tuple)
    used_up = plain and bool(first.returned) and type(later.returned) is type(first.returned)
    used_up = used_up and not later.returned
    slow_first = first.seconds > _COLD_SECONDS
    return steady_seconds < _IDLE_SECONDS and (fewer_steps or used_up or (kept and slow_first))
