"""Which device a case asks for, and whether this torch can time it."""

from collections.abc import Mapping
from typing import Any

import torch

from benchgate.authoring import skip
from benchgate.records.case import Case
from benchgate.records.reasons import Reason

# Devices that are skipped. They run asynchronously, and our clocks would time only the launch.
_UNTIMED = ("mps", "xpu", "hpu", "xla", "mtia")


def labels_needed(params: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the labels that a ``device`` parameter needs. To torch, AMD's GPUs are "cuda" too."""
    return ("gpu",) if _device(params)[0] == "cuda" else ()


def select(case: Case) -> None:
    """Make the case's device the current one, or skip the case if it cannot be timed here."""
    kind, index = _device(case.params)
    if kind in _UNTIMED:
        skip(Reason.UNTIMED_DEVICE(device=kind))
    if case.needs_gpu:
        require_gpu()
        if index >= torch.cuda.device_count():
            skip(Reason.TOO_FEW_GPUS(index=index, count=torch.cuda.device_count()))
        torch.cuda.set_device(index)


def require_gpu() -> None:
    if not torch.cuda.is_available():
        skip(Reason.GPU_UNUSABLE(version=torch.__version__))


def gpu_in_use() -> bool:
    """Return whether CUDA has been started, even by a case that never asked for a GPU."""
    return bool(torch.cuda.is_initialized())  # type: ignore[no-untyped-call]


def has_device_time(case: Case) -> bool:
    """Return whether the case does its work on the GPU.

    That CUDA is in use is not enough: a file that asks which GPU there is starts it for all cases.
    """
    on_cpu = "device" in case.params and _device(case.params)[0] == "cpu"
    return case.needs_gpu or (not on_cpu and torch.cuda.max_memory_allocated() > 0)


def _device(params: Mapping[str, Any]) -> tuple[str, int]:
    kind, _, index = str(params.get("device", "cpu")).partition(":")
    return kind, int(index) if index.isdigit() else 0
