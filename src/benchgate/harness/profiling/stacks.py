"""Following a call through Python, line by line in the project and by function in libraries.

A sampling profiler cannot do this job. One that runs in the process sees a signal only at the next
function call, and so charges ``x @ y`` to a later line. One outside it needs ptrace.
"""

import array
import sys
import time
import tracemalloc
import types
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from benchgate.harness.profiling.dynamo import leave_uncompiled
from benchgate.records.profile import Frame, Stack

_SPAN_NANOSECONDS = 1000
"""No operator is shorter than this under torch's profiler, so shorter stretches are only summed."""
_MOST_NANOSECONDS = 30 * 10**9
_LEAST_BYTES = 4096
_LIBRARY_FRAMES = 4
_HARNESS = str(Path(__file__).parents[2])
_PLUMBING = ("/torch/nn/modules/module.py", "/torch/utils/_contextlib.py")


class TooLongError(Exception):
    def __str__(self) -> str:
        return f"following its lines takes over {_MOST_NANOSECONDS / 1e9:.0f} s"


class Tracer:
    """Builds a tree of stacks. A node is an index into its lists, and node 0 is the root."""

    def __init__(self, project: Sequence[str], memory: bool) -> None:
        """``project`` are the paths that its files begin with. ``memory`` needs tracemalloc on."""
        self._project, self._memory = tuple(project), memory
        self._parents = [0]
        self._places: list[tuple[types.CodeType, int] | None] = [None]
        self._children: dict[tuple[int, int, int], int] = {}
        self._stacks: dict[int, Stack] = {0: ()}
        self.nanoseconds = [0]
        """By node, the time that is not in ``spans``."""
        self.events = [0]
        """By node, how often the tracer interrupted it."""
        self.runs = [0]
        self.spans = array.array("q")
        """Triples of a start, an end and a node, on the clock of torch's profiler."""
        self.growth = array.array("q")
        """Groups of four: a time, a node, and the bytes that Python's memory rose by and kept."""

    def run(self, call: Callable[[], object]) -> None:
        hook, earlier = self._hook(), sys.gettrace()
        leave_uncompiled(hook)
        sys.settrace(hook)
        try:
            call()
        finally:
            finished = sys.gettrace() is hook
            sys.settrace(earlier)
            hook(sys._getframe(), "end", None)
        if not finished:
            raise TooLongError

    def stack(self, node: int) -> Stack:
        """Return a node's lines of the project, and then the first few functions beneath them."""
        unknown = []
        while node not in self._stacks:
            unknown.append(node)
            node = self._parents[node]
        stack = self._stacks[node]
        for node in reversed(unknown):
            code, line = self._places[node]  # type: ignore[misc]
            frame = Frame(code.co_filename, code.co_qualname, line)
            if line:
                stack = (*(each for each in stack if each.line), frame)
            elif frame.file.endswith(_PLUMBING) or frame.file.startswith(_HARNESS):
                pass
            elif sum(not each.line for each in stack) < _LIBRARY_FRAMES:
                stack = (*stack, frame)
            self._stacks[node] = stack
        return stack

    def _hook(self) -> Callable[[types.FrameType, str, object], Any]:
        """Return the trace function. It calls no Python, which Dynamo would try to compile."""
        parents, places, children = self._parents, self._places, self._children
        nanoseconds, events, runs, spans = self.nanoseconds, self.events, self.runs, self.spans
        project, memory, clock = self._project, self._memory, time.time_ns
        tracemalloc.reset_peak()
        node, level, last = 0, tracemalloc.get_traced_memory()[0], clock()
        deadline = last + _MOST_NANOSECONDS

        def hook(frame: types.FrameType, event: str, _: object) -> Any:
            nonlocal node, level, last
            now = clock()
            events[node] += 1
            if now - last < _SPAN_NANOSECONDS:
                nanoseconds[node] += now - last
            else:
                spans.extend((last, now, node))
                if now > deadline:
                    sys.settrace(None)
            if memory:
                held, peak = tracemalloc.get_traced_memory()
                if peak - level > _LEAST_BYTES or level - held > _LEAST_BYTES:
                    self.growth.extend((now, node, peak - level, held - level))
                    tracemalloc.reset_peak()
                    level = held
            if event == "return":
                node = parents[node]
            elif event in ("line", "call"):
                code, parent, line = frame.f_code, parents[node], frame.f_lineno or 0
                if event == "call":
                    parent, file = node, code.co_filename
                    if not file.startswith(project) or "/site-packages/" in file:
                        frame.f_trace_lines, line = False, 0
                if (found := children.get(key := (parent, id(code), line))) is None:
                    found = children[key] = len(parents)
                    parents.append(parent)
                    places.append((code, line))
                    for column in (nanoseconds, events, runs):
                        column.append(0)
                node = found
                runs[node] += 1
            last = clock()
            return hook

        return hook


def nanoseconds_an_event() -> float:
    """Return what an event adds to a tracer's times, from tracing some plain Python."""

    def work() -> None:
        sum(len(str(number)) for number in range(200))

    costs = []
    for _ in range(3):
        tracer, started = Tracer([__file__], memory=False), time.time_ns()
        work()
        plain = time.time_ns() - started
        tracer.run(work)
        traced = sum(tracer.nanoseconds) + sum(tracer.spans[1::3]) - sum(tracer.spans[::3])
        costs.append((traced - plain) / sum(tracer.events))
    return max(0.0, sorted(costs)[1])
