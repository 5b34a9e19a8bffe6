"""Finding out what code a case runs, with the standard profiler."""

import contextlib
import cProfile
import gc
import inspect
import os
import resource
import sys
import threading
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch

from benchgate.harness.processes import has_children
from benchgate.harness.side_code import Code
from benchgate.harness.timing.cpu_clock import CpuClock
from benchgate.records.case import digest
from benchgate.records.metric import OWN_TIME

_STANDARD_LIBRARY = f"{Path(os.__file__).parent}{os.sep}"
_BENCHGATE = f"{Path(__file__).parents[1]}{os.sep}"
_WALL_CLOCKS = tuple(
    f"<built-in method {name}"
    for name in ("time.perf_counter", "time.monotonic", "time.time", "now>")
)
_POLLING = 100
"""A call that reads the wall clock more often than this may be waiting on it in a loop.

One that sleeps may be waiting for a deadline if it reads the clock at all.
"""
_TRACED_SECONDS = 0.02
_COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")
_CONSTANTS = (bool, int, float, str)

_functions: set[types.CodeType] = set()
_opened: set[str] = set()
_ran_unseen = False


def trace_call(call: Callable[[], object], side: Code) -> dict[str, Any]:
    """Make one call. Return a digest of the functions that it ran, and how it spent its time."""
    collecting = gc.isenabled()
    gc.disable()  # A collection would run finalizers that are no part of the call.
    try:
        with cProfile.Profile() as profile:
            works_alone = CpuClock(call).own(1).method == OWN_TIME
    finally:
        if collecting:
            gc.enable()
    names, files, readings, sleeps = set(), set(), 0, False
    for entry in profile.getstats():
        if isinstance(code := entry.code, str):
            readings += entry.callcount * code.startswith(_WALL_CLOCKS)
            sleeps |= code == "<built-in method time.sleep>"
        elif code.co_filename.startswith(_BENCHGATE):  # Leave out our own readings of the clock.
            ours = (each for each in entry.calls or () if str(each.code).startswith(_WALL_CLOCKS))
            readings -= sum(each.callcount for each in ours)
        elif is_case_code(code.co_filename):
            names.add((Path(code.co_filename).name, code.co_firstlineno, code.co_qualname))
            files.add(code.co_filename)
    return {
        "functions": digest(sorted(names)),
        "polls": readings > (0 if sleeps else _POLLING),
        "works_alone": works_alone,
        "runs_change": any(f"{side.root}/{name}" in files for name in side.changed),
        "compiled": any(file.endswith("/_dynamo/eval_frame.py") for file in files),
    }


def trace_lines(call: Callable[[], object], side: Code, seconds: float) -> dict[str, list[int]]:
    """Return the lines of each changed file that ran, in up to 100 calls of so many seconds."""
    lines: dict[str, set[int]] = {f"{side.root}/{name}": set() for name in side.changed}

    def note(frame: types.FrameType, *_: object) -> Any:
        if (ran := lines.get(frame.f_code.co_filename)) is None:
            return None
        ran.add(frame.f_lineno)
        return note

    earlier = sys.gettrace()
    sys.settrace(note)
    with contextlib.suppress(Exception):  # The pilot may have used an iterator up.
        for _ in range(max(1, min(100, int(_TRACED_SECONDS / seconds)))):
            call()
    sys.settrace(earlier)
    return {
        name: sorted(ran) for name, ran in zip(side.changed, lines.values(), strict=True) if ran
    }


def constants(root: str) -> dict[str, str]:
    """Return a digest of the numbers and strings of each module that was imported from ``root``.

    The key "torch" has a digest of the global settings that choose torch's kernels.
    """
    found = {"torch": digest(_torch_settings())}
    for name, module in list(sys.modules.items()):
        values = vars(module) if isinstance(module, types.ModuleType) else {}
        if str(values.get("__file__")).startswith(root + os.sep):
            kept = {str(key): v for key, v in values.items() if type(v) in _CONSTANTS}
            kept = {k: v.replace(root, "") if type(v) is str else v for k, v in kept.items()}
            # Write whole numbers in hex, as Python refuses to print a huge one in decimal.
            found[name] = digest([(k, hex(v) if type(v) is int else v) for k, v in kept.items()])
    return found


@contextlib.contextmanager
def noting_files() -> Iterator[None]:
    """Note what the block runs and opens, for ``noted_files``. A fork inherits what was noted."""
    global _ran_unseen
    active = True

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if active and event == "open" and isinstance(arguments[0], str | bytes | os.PathLike):
            path, caller = os.fsdecode(arguments[0]), sys._getframe(1).f_code.co_filename
            if not (path.endswith(".py") and caller.startswith("<frozen importlib")):
                _opened.add(os.path.realpath(path))

    sys.addaudithook(note)
    faults = resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt
    with cProfile.Profile() as profile:
        yield
        # Before Python 3.12, a profiler of the case's own silently replaces this one.
        current: object = sys.getprofile()
        _ran_unseen |= sys.version_info < (3, 12) and current is not profile
    active = False
    for entry in profile.getstats():
        if isinstance(entry.code, str):
            _ran_unseen |= entry.code.startswith("<built-in method _thread.start_")
        else:
            _functions.add(entry.code)
    ran_a_process = resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt != faults
    _ran_unseen |= ran_a_process or has_children() or threading.active_count() > 1


def noted_files(gpu: bool) -> dict[str, list[str]] | None:
    """Return the files that were ``imported``, and those that were read or had a function ``run``.

    Return None if code may have run unseen: in another thread or process, as a backward pass on a
    GPU does, or compiled from its bytecode.
    """
    names = {(Path(code.co_filename).name, code.co_name) for code in _functions}
    compiled = ("convert_frame.py", "_compile") in names or "numba" in sys.modules
    if _ran_unseen or compiled or (gpu and ("graph.py", "_engine_run_backward") in names):
        return None
    run = {
        code.co_filename
        for code in _functions
        if code.co_flags & inspect.CO_OPTIMIZED and code.co_name not in _COMPREHENSIONS
    }
    imported = {code.co_filename for code in _functions}
    return {
        "run": sorted({*map(os.path.realpath, run), *_opened}),
        "imported": sorted(map(os.path.realpath, imported)),
    }


def _torch_settings() -> str:
    backends = torch.backends
    settings = (
        *(torch.get_default_dtype(), torch.get_default_device(), torch.is_grad_enabled()),
        *(torch.are_deterministic_algorithms_enabled(), torch.is_anomaly_enabled()),
        *(backends.mkldnn.enabled, backends.cudnn.enabled, backends.cudnn.benchmark),
        getattr(backends.cuda.matmul, "fp32_precision", None),
        sys.float_info.min / 2 == 0,  # Whether denormal numbers are flushed.
    )
    return repr(settings)


def is_case_code(file: str) -> bool:
    """Return whether code is from a real file that is neither Python's own nor benchgate's."""
    standard = file.startswith(_STANDARD_LIBRARY) and "site-packages" not in file
    return file.startswith(os.sep) and not standard and not file.startswith(_BENCHGATE)
