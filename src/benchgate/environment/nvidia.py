"""NVIDIA GPUs, from NVML. It creates no CUDA context, so the process can still fork."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pynvml

from benchgate.environment.hardware import visible
from benchgate.errors import InfrastructureError, InputError
from benchgate.records.environment import Gpu

_AFFINITY_WORDS = 16


def read_nvidia_gpus(environ: Mapping[str, str]) -> list[Gpu]:
    """Return the visible GPUs, numbered as CUDA does under ``CUDA_DEVICE_ORDER=PCI_BUS_ID``."""
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError:
        return []
    numbered: list[Gpu] = []
    partitions: list[Gpu] = []
    try:
        for index in range(_ask(pynvml.nvmlDeviceGetCount) or 0):
            # Skip a card that the process may not open, as CUDA does not number it either.
            if (handle := _ask(pynvml.nvmlDeviceGetHandleByIndex, index)) is not None:
                card = _card(index, handle)
                own = _partitions(card, handle)
                # Of a card under MIG, a process gets the first partition unless it names another.
                numbered.append(own[0] if own else card)
                partitions += own
    finally:
        _ask(pynvml.nvmlShutdown)
    return visible(numbered, environ.get("CUDA_VISIBLE_DEVICES"), partitions)


@contextlib.contextmanager
def holding_driver(gpus: Sequence[Gpu]) -> Iterator[list[Any]]:
    """Keep NVIDIA's cards open, and yield their handles.

    Without persistence mode, the driver would shut a card down between any two rounds.
    """
    uuids = [gpu.uuid for gpu in gpus if gpu.vendor == "nvidia" and gpu.uuid]
    if uuids:
        _ask(pynvml.nvmlInit)
    try:
        yield [_ask(pynvml.nvmlDeviceGetHandleByUUID, uuid) for uuid in uuids]
    finally:
        if uuids:
            _ask(pynvml.nvmlShutdown)


@contextlib.contextmanager
def locked_clocks(gpus: Sequence[Gpu], megahertz: int) -> Iterator[None]:
    """Hold the cards at one clock, and then give them back to the driver."""
    with holding_driver(gpus) as handles, contextlib.ExitStack() as restoring:
        if not handles:
            raise InputError("--lock-clocks needs an NVIDIA GPU, and this agent has none")
        for handle in handles:
            try:
                pynvml.nvmlDeviceSetGpuLockedClocks(handle, megahertz, megahertz)
            except pynvml.NVMLError as error:
                raise InfrastructureError(
                    f"cannot lock the GPU's clocks, which needs root: {error}"
                ) from None
            restoring.callback(_ask, pynvml.nvmlDeviceResetGpuLockedClocks, handle)
        yield


def _near_cores(handle: Any) -> tuple[int, ...]:
    words = _ask(pynvml.nvmlDeviceGetCpuAffinity, handle, _AFFINITY_WORDS) or ()
    return tuple(
        64 * at + bit for at, word in enumerate(words) for bit in range(64) if word >> bit & 1
    )


def _card(index: int, handle: Any) -> Gpu:
    capability = _ask(pynvml.nvmlDeviceGetCudaComputeCapability, handle)
    card = Gpu(
        vendor="nvidia",
        index=index,
        model="NVIDIA GPU",
        architecture=f"sm_{capability[0]}{capability[1]}" if capability else None,
        driver=_ask(pynvml.nvmlSystemGetDriverVersion),
        clock_mhz=_ask(pynvml.nvmlDeviceGetClockInfo, handle, pynvml.NVML_CLOCK_SM),
        max_clock_mhz=_ask(pynvml.nvmlDeviceGetMaxClockInfo, handle, pynvml.NVML_CLOCK_SM),
        memory_clock_mhz=_ask(pynvml.nvmlDeviceGetClockInfo, handle, pynvml.NVML_CLOCK_MEM),
        cores=_near_cores(handle),
    )
    return _device(card, handle)


def _partitions(card: Gpu, handle: Any) -> list[Gpu]:
    slots = range(_ask(pynvml.nvmlDeviceGetMaxMigDeviceCount, handle) or 0)
    handles = (_ask(pynvml.nvmlDeviceGetMigDeviceHandleByIndex, handle, slot) for slot in slots)
    return [_device(card, partition) for partition in handles if partition is not None]


def _device(card: Gpu, handle: Any) -> Gpu:
    """Return ``card`` with the name, memory and users of ``handle``: itself or a MIG partition."""
    memory = _ask(pynvml.nvmlDeviceGetMemoryInfo, handle)
    users = _ask(pynvml.nvmlDeviceGetComputeRunningProcesses, handle)
    return replace(
        card,
        model=_ask(pynvml.nvmlDeviceGetName, handle) or card.model,
        uuid=_ask(pynvml.nvmlDeviceGetUUID, handle),
        memory_bytes=memory.total if memory else None,
        memory_used_bytes=memory.used if memory else None,
        other_processes=None if users is None else sum(u.pid != os.getpid() for u in users),
    )


def _ask(query: Callable[..., Any], *arguments: Any) -> Any:
    """Return NVML's answer, or None if the query is refused, as in containers and on vGPUs."""
    try:
        return query(*arguments)
    except (pynvml.NVMLError, UnicodeDecodeError):
        return None
