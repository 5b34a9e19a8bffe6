"""Running a C++ snippet in this process."""

import ctypes
import os

import torch

from benchgate.harness import imports
from benchgate.kinds.grouped.cpp.building import Built

_RESOLUTION = 1e-9
"""The least time that is reported, since a block may end within one tick of the clock."""


class CppError(RuntimeError):
    """The snippet threw an exception."""


class CppLoop:
    """Calls a built snippet through ctypes, which releases the GIL as autograd requires of C++."""

    def __init__(self, built: Built, model_path: str) -> None:
        for header in built.headers:
            imports.note_use(header)
        library = ctypes.CDLL(built.library)
        set_up = library[built.symbol]
        self._run, self._time = library.benchgate_run, library.benchgate_time
        for function in (set_up, self._run, self._time):
            function.restype = ctypes.c_char_p
        self._loop = (ctypes.c_void_p * 2)()
        _check(set_up(self._loop, os.fsencode(model_path)))
        self.run(1)
        _announce_gpu()

    def run(self, calls: int) -> None:
        _check(self._run(self._loop, ctypes.c_int64(calls)))

    def seconds(self, calls: int) -> float:
        seconds = ctypes.c_double()
        _check(self._time(self._loop, ctypes.c_int64(calls), ctypes.byref(seconds)))
        return max(seconds.value, _RESOLUTION)


def _check(message: bytes | None) -> None:
    if message is not None:
        raise CppError(message.decode(errors="replace"))


def _announce_gpu() -> None:
    """Start Python's CUDA state if C++ has used a GPU, or only the launches would be timed.

    This has not yet run on a GPU.
    """
    for index in range(torch.cuda.device_count()):
        if torch._C._cuda_hasPrimaryContext(index):  # type: ignore[attr-defined]
            torch.cuda.init()  # type: ignore[no-untyped-call]
