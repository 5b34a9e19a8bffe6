"""Charging a call's time, counts and memory to the stacks that they arose in."""

import bisect
import itertools
import mmap
import time
import tracemalloc
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import attrgetter

from benchgate.authoring.prepared import ready_to_time
from benchgate.harness.profiling import dynamo
from benchgate.harness.profiling.recording import Interval, Recording, record_calls
from benchgate.harness.profiling.stacks import Tracer, nanoseconds_an_event
from benchgate.records import metric
from benchgate.records.profile import (
    LARGE_BYTES,
    OVERHEAD,
    RUNS,
    Frame,
    Profile,
    Stack,
    project_part,
)

_SECONDS_AN_EVENT = 5e-7
"""Roughly what torch's profiler takes to record one."""
_SHORT_CALL_SECONDS = 0.02

Values = dict[str, dict[Stack, float]]
Change = tuple[int, int, int | None, Stack]
"""A time, the bytes allocated or freed, their address if it is known, and the stack."""


def profile_time(
    call: Callable[[], object], loops: int, project: Sequence[str], gpu: bool, once: bool
) -> Profile:
    """Profile so many calls. Unless it can be called only ``once``, also time as many plainly."""
    plain = None if once else _seconds(call)
    if plain and plain < _SHORT_CALL_SECONDS:  # That call met the other side's caches.
        plain = sum(_seconds(call) for _ in range(loops)) / loops
    tracer = Tracer(project, memory=False)
    recordings = record_calls(call, loops, tracer.run, counts=False, kernels=gpu)
    timeline, values = _Timeline(tracer, recordings), _runs(tracer)
    overhead = nanoseconds_an_event()
    for node, (nanoseconds, events) in enumerate(
        zip(tracer.nanoseconds, tracer.events, strict=True)
    ):
        values[metric.TIME.name][tracer.stack(node)] += nanoseconds / 1e9
        values[OVERHEAD][tracer.stack(node)] += overhead * events / 1e9
    for stack, nanoseconds in timeline.pieces():
        values[metric.TIME.name][stack] += nanoseconds / 1e9
    operators: dict[str, list[float]] = defaultdict(lambda: [0, 0])
    for recording in recordings:
        for each in (*recording.operators, *recording.backward):
            values[OVERHEAD][timeline.stack_of(each)] += _SECONDS_AN_EVENT * each.events
        for kernel in recording.kernels:
            stack = (*timeline.stack_at(kernel.start), Frame("", kernel.name))
            values[metric.DEVICE_TIME.name][stack] += (kernel.end - kernel.start) / 1e9
        for name, (count, nanoseconds) in recording.own.items():
            operators[name][0] += count / loops
            operators[name][1] += nanoseconds / 1e9 / loops
    return Profile.of(values, loops, plain, operators)


def profile_counts(call: Callable[[], object], project: Sequence[str]) -> Profile:
    """Profile one call's counts, and the memory that is alive at its peak."""
    tracer = Tracer(project, memory=True)
    tracemalloc.start()
    try:
        (recording,) = record_calls(call, 1, tracer.run, counts=True)
    finally:
        tracemalloc.stop()
    timeline, values = _Timeline(tracer, [recording]), _runs(tracer)
    for operator in recording.operators:
        values[metric.OPERATOR_CALLS.name][timeline.stack_of(operator)] += 1
    for sync in recording.syncs:
        stack = timeline.stack_of(sync)
        if any("/torch/optim/" in frame.file for frame in stack) and recording.step_counts:
            continue
        values[metric.HOST_SYNCS.name][
            stack if sync.events else (*stack, Frame("", sync.name))
        ] += 1
    host: list[Change] = []
    device: list[Change] = []
    for moment, size, address, on_cpu in recording.allocations:
        stack = timeline.stack_at(moment)
        values[metric.ALLOCATED_BYTES.name][stack] += max(0, size)
        (host if on_cpu else device).append((moment, size, address, stack))
    for moment, node, rise, kept in zip(*[iter(tracer.growth)] * 4, strict=True):
        host += [(moment, size, None, tracer.stack(node)) for size in (rise, kept - rise)]
    for _, size, _, stack in host:
        values[LARGE_BYTES][project_part(stack)] += size * (size >= mmap.PAGESIZE)
    values[metric.PEAK_MEMORY.name] = alive_at_peak(host)
    values[metric.PEAK_DEVICE_MEMORY.name] = alive_at_peak(device)
    compiled = {metric.GRAPH_BREAKS: dynamo.graph_breaks(), metric.RECOMPILES: dynamo.recompiles()}
    for counted, places in compiled.items():
        for frames, reason in places:
            ours = [Frame(*each) for each in frames if each[0].startswith(tuple(project))]
            values[counted.name][*ours, Frame("", reason)] += 1
    return Profile.of(values)


def alive_at_peak(changes: Iterable[Change]) -> dict[Stack, float]:
    """Return the bytes that each stack holds when their total is greatest.

    What is freed with no address is taken to be the latest that was allocated with none.
    """
    ordered = sorted(changes, key=lambda change: change[0])
    totals = [0, *itertools.accumulate(size for _, size, _, _ in ordered)]
    blocks: dict[int | None, list[tuple[int, Stack]]] = defaultdict(list)
    for _, size, address, stack in ordered[: totals.index(max(totals))]:
        held = blocks[address]
        while size < 0 and held:
            latest, stack = held.pop()
            size += latest
        if size > 0:
            held.append((size, stack))
    alive: dict[Stack, float] = defaultdict(float)
    for size, stack in itertools.chain(*blocks.values()):
        alive[stack] += size
    return alive


class _Timeline:
    """Joins the tracer's spans with the profiler's intervals, by their times."""

    def __init__(self, tracer: Tracer, recordings: Sequence[Recording]) -> None:
        self._tracer = tracer
        self._starts, self._ends, self._nodes = (tracer.spans[at::3] for at in range(3))
        self._operators = sorted(each for r in recordings for each in r.operators)
        self._backward = sorted(each for r in recordings for each in r.backward)

    def pieces(self) -> Iterator[tuple[Stack, int]]:
        """Yield the spans' stacks and lengths, cut wherever an interval begins or ends."""
        cuts = sorted(edge for each in (*self._operators, *self._backward) for edge in each[:2])
        for start, end in zip(self._starts, self._ends, strict=True):
            inside = cuts[bisect.bisect(cuts, start) : bisect.bisect(cuts, end)]
            for begin, until in itertools.pairwise((start, *inside, end)):
                yield self.stack_at((begin + until) // 2), until - begin

    def stack_of(self, interval: Interval) -> Stack:
        return self.stack_at(interval.inside)

    def stack_at(self, moment: int) -> Stack:
        """Return the stack, which in a backward pass is that of the forward operator."""
        stack = self._python_at(moment)
        node = _around(self._backward, moment)
        # The project's own code in a backward pass keeps its own lines.
        if node and project_part(stack) == project_part(self._python_at(node.start)):
            caller = project_part(self._python_at(node.forward)) if node.forward else stack
            stack = (*caller, Frame("", node.name))
        operator = _around(self._operators, moment)
        return (*stack, Frame("", operator.name)) if operator else stack

    def _python_at(self, moment: int) -> Stack:
        index = bisect.bisect(self._starts, moment) - 1
        return self._tracer.stack(self._nodes[index]) if index >= 0 else ()


def _around(intervals: Sequence[Interval], moment: int) -> Interval | None:
    index = bisect.bisect(intervals, moment, key=attrgetter("start")) - 1
    return intervals[index] if index >= 0 and moment <= intervals[index].end else None


def _runs(tracer: Tracer) -> Values:
    """Return values that so far hold how often each line of the project ran."""
    values: Values = defaultdict(lambda: defaultdict(float))
    for node, runs in enumerate(tracer.runs):
        if (stack := tracer.stack(node)) and stack[-1].line:
            values[RUNS][stack] += runs
    return values


def _seconds(call: Callable[[], object]) -> float:
    ready = ready_to_time(call)
    started = time.perf_counter()
    ready()
    return time.perf_counter() - started
