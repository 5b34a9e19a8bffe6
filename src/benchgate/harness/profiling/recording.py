"""Making calls under torch's profiler, and reading what they did from its events."""

import bisect
import cProfile
import sys
import time
import types
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch._C._profiler import _EventType, _RecordFunctionFast
from torch.autograd.profiler import profile

from benchgate.authoring.prepared import ready_to_time
from benchgate.harness import devices
from benchgate.harness.profiling.dynamo import leave_uncompiled

_CALL = "benchgate call"
_BACKWARD = "autograd::engine::evaluate_function: "
_NOT_OPERATORS = ("autograd::", "torch::", "profiler::")
_WATCHED = {"cpu", "tolist", "_cuda_synchronize", "item"}
"""Methods that wait for the device. On a CPU, only ``item`` shows in the profiler."""
_SYNCING_OPERATORS = {
    f"aten::{name}"
    for name in (
        *("item", "_local_scalar_dense", "is_nonzero", "equal", "allclose", "masked_select"),
        *("_unique", "_unique2", "unique_dim", "unique_consecutive", "bincount"),
    )
}
"""Operators that return a Python value, or a tensor whose size depends on its input's values."""


class Interval(NamedTuple):
    start: int
    end: int
    name: str
    events: int = 1
    """How many events the profiler recorded in it. Each adds to its time."""
    forward: int | None = None
    """For a node of a backward pass, a moment in its forward operator."""

    @property
    def inside(self) -> int:
        """A moment just after its start, as the tracer's clock is a little off the profiler's."""
        return min((self.start + self.end) // 2, self.start + 2000)


class Allocation(NamedTuple):
    time: int
    size: int
    """Negative if it is freed."""
    address: int
    on_cpu: bool


@dataclass
class Recording:
    """What one call did. Times are nanoseconds since the epoch."""

    operators: list[Interval] = field(default_factory=list)
    """The operators, without those that an ATen operator called."""
    backward: list[Interval] = field(default_factory=list)
    syncs: list[Interval] = field(default_factory=list)
    step_counts: int = 0
    """The syncs in which an optimizer read its count of steps, which is never on the GPU."""
    kernels: list[Interval] = field(default_factory=list)
    """Each is moved to start when it was launched."""
    allocations: list[Allocation] = field(default_factory=list)
    own: dict[str, list[int]] = field(default_factory=lambda: defaultdict(lambda: [0, 0]))
    """The count and own time of every operator and kernel, nested or not."""


def record_calls(
    call: Callable[[], object],
    calls: int,
    run: Callable[[Callable[[], object]], object] | None = None,
    *,
    counts: bool,
    kernels: bool = False,
) -> list[Recording]:
    """Make so many calls under the profiler, and return what each did.

    ``run``, if given, makes each call. Allocations and syncs are found only with ``counts``.
    """
    if torch._C._autograd._profiler_enabled() or isinstance(sys.getprofile(), cProfile.Profile):
        raise RuntimeError("it has a profiler of its own running")
    recordings = [Recording() for _ in range(calls)]
    device = "cuda" if kernels else None
    # This is what torch.profiler wraps. That also imports the compiler, which takes seconds.
    with profile(use_kineto=True, use_device=device, profile_memory=counts) as profiler:
        for recording in recordings:
            ready = ready_to_time(call)
            hook, earlier = _sync_hook(recording) if counts else None, sys.getprofile()
            with _RecordFunctionFast(_CALL):
                sys.setprofile(hook)
                try:
                    run(ready) if run else ready()
                    if sys.getprofile() is not hook:
                        raise RuntimeError("it starts a profiler of its own")
                finally:
                    sys.setprofile(earlier)
            if devices.gpu_in_use():
                torch.cuda.synchronize()
    _Reader(profiler.kineto_results, recordings, links_backward=bool(run)).read(kernels)
    return recordings


def _sync_hook(into: Recording) -> Callable[[types.FrameType, str, Any], None]:
    running: list[str] = []
    """The methods that have not returned. ``__torch_function__`` calls each a second time."""

    def hook(frame: types.FrameType, event: str, function: Any) -> None:
        if (
            not event.startswith("c_")
            or (name := getattr(function, "__name__", "")) not in _WATCHED
        ):
            return
        if name != "_cuda_synchronize" and not isinstance(function.__self__, torch.Tensor):
            return
        if event != "c_call":
            running.pop()
            return
        now = time.time_ns()
        if name == "item" and frame.f_code.co_name == "_get_value":
            into.step_counts += 1
        elif name != "item" and not running:
            into.syncs.append(tuple.__new__(Interval, (now, now, name, 0, None)))
        running.append(name)

    leave_uncompiled(hook)
    return hook


class _Reader:
    """Shares the profiler's events among the calls. A GPU's backward pass has its own thread."""

    def __init__(self, results: Any, recordings: list[Recording], links_backward: bool) -> None:
        self._results, self._recordings = results, recordings
        self._links_backward, self._gpu = links_backward, devices.gpu_in_use()
        self._forward: dict[int, int] = {}
        """By autograd's sequence number, a moment in the latest operator that had it."""
        self._roots = sorted(results.experimental_event_tree(), key=lambda e: e.start_time_ns)
        calls = [root for root in self._roots if root.name == _CALL]
        if len(calls) != len(recordings):
            raise RuntimeError("it starts a profiler of its own")
        self._edges = [edge for call in calls for edge in (call.start_time_ns, call.end_time_ns)]

    def read(self, kernels: bool) -> None:
        for root in self._roots:
            if recording := self._recording_at(root.start_time_ns):
                self._walk(root.children if root.name == _CALL else [root], recording, False)
        if kernels:
            self._read_kernels()

    def _recording_at(self, moment: int) -> Recording | None:
        index, inside = divmod(bisect.bisect(self._edges, moment), 2)
        return self._recordings[index] if inside else None

    def _walk(self, events: Iterable[Any], into: Recording, nested: bool) -> tuple[int, int, bool]:
        """Return the events' time, their number with all beneath them, and whether one syncs."""
        total, number, syncs = 0, 0, False
        for event in events:
            name, start = event.name, event.start_time_ns
            if name == "[memory]":
                block = event.extra_fields
                on_cpu = not self._gpu or block.device.type == "cpu"
                into.allocations.append(Allocation(start, block.alloc_size, block.ptr, on_cpu))
                continue
            is_aten, end = name.startswith("aten::"), event.end_time_ns
            if not is_aten and event.tag != _EventType.TorchOp:
                continue
            is_backward, forward = name.startswith(_BACKWARD), None
            if self._links_backward and (sequence := event.extra_fields.sequence_number) >= 0:
                forward = self._forward.get(sequence)
                if is_aten or (not is_backward and _scope(event) == "FUNCTION"):
                    self._forward[sequence] = Interval(start, end, name).inside
            inner, beneath, waits = self._walk(event.children, into, nested or is_aten)
            waits |= name == "aten::nonzero"  # Which indexing by a mask calls.
            if is_backward:
                into.backward.append(Interval(start, end, name[len(_BACKWARD) :], 2, forward))
            elif not nested and (is_aten or _is_operator(event)):
                operator = Interval(start, end, name, 1 + beneath * is_aten)
                into.operators.append(operator)
                if is_aten and (waits or name in _SYNCING_OPERATORS):
                    into.syncs.append(operator)
            own = into.own[name]
            own[:] = own[0] + 1, own[1] + end - start - inner
            total, number, syncs = total + end - start, number + 1 + beneath, syncs or waits
        return total, number, syncs

    def _read_kernels(self) -> None:
        events = self._results.events()
        launched = {
            event.correlation_id(): event.start_ns()
            for event in events
            if event.device_type().name == "CPU" and event.name().startswith(("cu", "hip"))
        }
        for event in events:
            if event.device_type().name != "CPU" and not event.is_user_annotation():
                start, name = launched.get(event.correlation_id(), 0), event.name()
                if recording := self._recording_at(start):
                    recording.kernels.append(Interval(start, start + event.duration_ns(), name))
                    own = recording.own[name]
                    own[:] = own[0] + 1, own[1] + event.duration_ns()


def _scope(event: Any) -> str:
    return str(event.extra_fields.scope.name)


def _is_operator(event: Any) -> bool:
    """Return whether it is another library's operator, and not a label of the user's or torch's."""
    named = "::" in event.name and not event.name.startswith(_NOT_OPERATORS)
    return named and _scope(event) == "FUNCTION"
