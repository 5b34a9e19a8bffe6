"""Gives every Python that has this folder on its path a GPU that is really the CPU.

It stands in for ``torch.cuda`` and NVML, so that benchgate's own calls to them run. Its times say
nothing of a card. Torch itself still sees no GPU. With ``TORCH_SIMULATED_GPU=unusable``, only NVML
sees one, as when the driver is too old. ``TORCH_SIMULATED_NVML_LOG`` names a file that gets a line
each time NVML is opened or closed.
"""

import contextlib
import functools
import importlib.machinery
import os
import sys
import time
import timeit
from pathlib import Path
from types import SimpleNamespace

UUID = "00000000-simulated"
state = SimpleNamespace(held=0.0, waits=0, reserved=0)
"""``held`` are the seconds that blocking kernels have put the device behind the host."""


class Event:
    def __init__(self, enable_timing): ...

    def record(self):
        self.time, self.waits = time.perf_counter() + state.held, state.waits

    def query(self):
        return self.waits < state.waits

    def elapsed_time(self, end):
        return 1e3 * (end.time - self.time)


class Graph:
    """A capture that records nothing, as if every kernel had escaped it."""

    def capture_begin(self, capture_error_mode): ...

    def capture_end(self): ...

    def replay(self): ...


def sleep(cycles):
    state.held += cycles / 1e9


def synchronize(device=None):
    state.waits += 1


def on_cpu(factory):
    @functools.wraps(factory)
    def make(*args, **kwargs):
        if str(kwargs.get("device")).startswith("cuda"):
            kwargs["device"], state.reserved = "cpu", 1
        return factory(*args, **kwargs)

    return make


def outside_torch(fake, real):
    def call(*args, **kwargs):
        inside = "/torch/" in sys._getframe(1).f_code.co_filename
        return (real if inside else fake)(*args, **kwargs)

    return call


def patch_torch(torch):
    if os.environ.get("TORCH_SIMULATED_GPU") == "unusable":
        return
    card = {"uuid": UUID, "L2_cache_size": 1 << 16, "memory_clock_rate": 1000}
    answers = {"is_available": True, "device_count": 1, "get_device_name": "Simulated GPU"}
    answers["get_device_properties"] = SimpleNamespace(**card, memory_bus_width=64)
    answers["stream"] = contextlib.nullcontext()
    ignored = ["current_device", "set_device", "get_sync_debug_mode", "set_sync_debug_mode"]
    answers |= dict.fromkeys([*ignored, "reset_peak_memory_stats", "memory_allocated"], 0)
    fakes = {name: lambda *_, answer=answer: answer for name, answer in answers.items()}
    used = ("is_initialized", "memory_reserved", "max_memory_reserved", "max_memory_allocated")
    fakes |= dict.fromkeys(used, lambda *_: state.reserved)
    for name, fake in (fakes | {"_sleep": sleep, "synchronize": synchronize}).items():
        setattr(torch.cuda, name, outside_torch(fake, getattr(torch.cuda, name)))
    torch.cuda.Event, torch.cuda.CUDAGraph = Event, Graph
    torch.cuda.Stream = type("Stream", (), {})
    for name in ("empty", "ones", "randn"):
        setattr(torch, name, on_cpu(getattr(torch, name)))


def log_call(name):
    with Path(os.environ.get("TORCH_SIMULATED_NVML_LOG", os.devnull)).open("a") as file:
        print(name, file=file)


def patch_nvml(nvml):
    for name in ("nvmlInit", "nvmlShutdown"):
        setattr(nvml, name, functools.partial(log_call, name))
    answers = {"DeviceGetCount": 1, "DeviceGetHandleByIndex": 0, "DeviceGetHandleByUUID": 0}
    answers |= {"DeviceGetName": "Simulated GPU", "DeviceGetUUID": f"GPU-{UUID}"}
    for name, answer in answers.items():
        setattr(nvml, f"nvml{name}", lambda *_, answer=answer: answer)


def patch_triton(testing):
    testing.do_bench = testing.do_bench_cudagraph = lambda call, **_: (
        1e3 * timeit.timeit(call, number=1)
    )


class AfterImport:
    def find_spec(self, name, path, target=None):
        patch = {"torch": patch_torch, "pynvml": patch_nvml, "triton.testing": patch_triton}.get(
            name
        )
        if spec := patch and importlib.machinery.PathFinder.find_spec(name, path):
            execute = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (execute(module), patch(module))
        return spec


sys.meta_path.insert(0, AfterImport())
