"""What torch's profiler sees of a block of calls."""

from collections.abc import Callable

from torch.profiler import ProfilerActivity, profile


def profile_operators(
    block: Callable[[], object], loops: int, gpu: bool
) -> dict[str, tuple[float, float]]:
    """Give each operator's and kernel's count and own seconds, for one call."""
    activities = [ProfilerActivity.CPU, *([ProfilerActivity.CUDA] if gpu else [])]
    with profile(activities=activities) as profiler:
        block()
    operators = {}
    for event in profiler.key_averages():
        # An operator also carries its kernels' device time, which must not be counted twice.
        on_host = event.device_type.name == "CPU"
        microseconds = event.self_cpu_time_total if on_host else event.self_device_time_total
        operators[event.key] = (event.count / loops, microseconds / 1e6 / loops)
    return operators
