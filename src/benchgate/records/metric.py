"""What can be measured: each metric's unit and direction."""

from dataclasses import dataclass
from typing import Literal

Direction = Literal["lower", "higher"]


@dataclass(frozen=True)
class Metric:
    name: str
    unit: str
    better: Direction = "lower"
    exact: bool = False
    """Whether it is a count that repeats from process to process, and needs no statistics."""


TIME = Metric("time", "s")
DEVICE_TIME = Metric("device_time", "s")
PEAK_MEMORY = Metric("peak_memory", "B")
PEAK_DEVICE_MEMORY = Metric("peak_device_memory", "B")
GPU_CLOCK = Metric("gpu_clock", "MHz", "higher")
IMPORT_TIME = Metric("import_time", "s")
SET_UP_TIME = Metric("set_up_time", "s")
FIRST_CALL = Metric("first_call_time", "s")
START_UP = (IMPORT_TIME, SET_UP_TIME, FIRST_CALL)
"""What a comparison reports of the time before a process is warm."""
FLOPS = Metric("flops_per_second", "FLOP/s", "higher")
BANDWIDTH = Metric("bytes_per_second", "B/s", "higher")
ITEM_RATE = Metric("items_per_second", "items/s", "higher")
INSTRUCTIONS = Metric("instructions", "instructions", exact=True)
ALLOCATOR_INSTRUCTIONS = Metric("allocator_instructions", "instructions", exact=True)
WORK_INSTRUCTIONS = Metric("instruction_count", "instructions", exact=True)
COMPILE_INSTRUCTIONS = Metric("compile_time_instruction_count", "instructions", exact=True)

METRICS = {
    metric.name: metric
    for metric in (
        *(TIME, DEVICE_TIME, PEAK_MEMORY, PEAK_DEVICE_MEMORY, FLOPS, BANDWIDTH, ITEM_RATE),
        *(INSTRUCTIONS, ALLOCATOR_INSTRUCTIONS, WORK_INSTRUCTIONS, COMPILE_INSTRUCTIONS),
    )
}
COUNTED = (INSTRUCTIONS.name, WORK_INSTRUCTIONS.name, COMPILE_INSTRUCTIONS.name)
"""The exact metrics that a case can ask for."""

OPERATOR_CALLS = Metric("operator_calls", "calls", exact=True)
ALLOCATED_BYTES = Metric("allocated_bytes", "B", exact=True)
HOST_SYNCS = Metric("host_syncs", "syncs", exact=True)
GRAPH_BREAKS = Metric("graph_breaks", "breaks", exact=True)
RECOMPILES = Metric("recompiles", "recompiles", exact=True)
CALL_COUNTS = {
    metric.name: metric
    for metric in (OPERATOR_CALLS, ALLOCATED_BYTES, HOST_SYNCS, GRAPH_BREAKS, RECOMPILES)
}
"""The exact metrics that every timed Python case has.

They are apart from ``METRICS``, whose names no command or trace backend may give to its own.
"""

GATED_BY_DEFAULT = tuple(
    metric.name
    for metric in (TIME, DEVICE_TIME, INSTRUCTIONS, WORK_INSTRUCTIONS, COMPILE_INSTRUCTIONS)
)

OWN_TIME = "cpu and sleep, on a shared core"
"""The method of ``time`` where both sides of a comparison run at once."""
ONCE = "wall, once"
"""The method of the ``START_UP`` metrics."""
RECORDED = "recorded"
"""The method of a number that the benchmark itself gives."""
IN_TURNS = ", interleaved"
"""The suffix of a method where the two sides of a comparison take turns."""


def method_alone(method: str) -> str:
    """Return the method of ``benchgate run`` that corresponds to this method of a comparison."""
    return "wall" if method == OWN_TIME else method.removesuffix(IN_TURNS)
