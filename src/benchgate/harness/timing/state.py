"""The counters, timestamps and queues of a call's code, which make one call unlike the next."""

import collections
import contextlib
import queue
import time
import weakref
from collections.abc import Iterator
from types import FrameType
from typing import Any

import torch

_MOST_OWNERS = 200
_BACKLOG = 16
"""A queue that gains this many items during a pilot is not being emptied in time."""
_CONTAINERS = (list, dict, set, collections.deque)
_CLOCKS = (time.time, time.monotonic, time.perf_counter)


class State:
    """Notes where a first call keeps its state, and tells what later calls did to it."""

    def __init__(self) -> None:
        self._started = [clock() for clock in _CLOCKS]
        self._modules: dict[int, dict[str, Any]] = {}
        # Weak, so that an object that lives for one call still ends with it.
        self._objects: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._queues: dict[Any, int] = {}
        self._first: dict[tuple[int, str], object] = {}

    def note_function(self, frame: FrameType) -> None:
        """Note a function's module, and its first argument, which is a method's object."""
        if len(self._modules) + len(self._objects) >= _MOST_OWNERS:
            return
        self._modules[id(frame.f_globals)] = frame.f_globals
        owner = first_argument(frame)
        if not issubclass(type(owner), torch.Tensor):
            with contextlib.suppress(TypeError):  # It cannot be weakly referenced.
                self._objects[id(owner)] = owner

    def note_queue(self, value: object) -> None:
        if isinstance(value, queue.Queue | queue.SimpleQueue):
            self._queues[value] = 0

    def remember(self) -> None:
        self._first = dict(self._numbers())
        self._queues = {each: each.qsize() for each in self._queues}

    def advancing(self) -> str | None:
        """Name a count or a length that has changed since ``remember``, or a recent timestamp."""
        now = [clock() for clock in _CLOCKS]
        for key, value in self._numbers():
            if type(value) is int and value != self._first.get(key, value):
                return f"the count {key[1]}"
            if value % 1 and any(a <= value <= b for a, b in zip(self._started, now, strict=True)):
                return f"the timestamp {key[1]}"
        return None

    def has_backlog(self) -> bool:
        return any(each.qsize() > size + _BACKLOG for each, size in self._queues.items())

    def _numbers(self) -> Iterator[tuple[tuple[int, str], Any]]:
        owners = {key: (str(each.get("__name__")), each) for key, each in self._modules.items()}
        for key, each in list(self._objects.items()):
            with contextlib.suppress(AttributeError):
                owners[key] = type(each).__name__, object.__getattribute__(each, "__dict__")
        for key, (owner, values) in owners.items():
            for name, value in list(values.items()):
                if type(value) in (int, float):
                    yield (key, f"{owner}.{name}"), value
                elif type(value) in _CONTAINERS:
                    yield (key, f"len({owner}.{name})"), len(value)


def first_argument(frame: FrameType) -> object:
    code = frame.f_code
    return frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None
