"""Which device a case asks for, and whether this torch can time it."""

from collections.abc import Mapping
from typing import Any

import torch

from benchgate.authoring import skip
from benchgate.records.case import Case

# These run asynchronously, and our clocks would time only the launch.
_UNTIMED = ("mps", "xpu", "hpu", "xla", "mtia")


def labels_needed(params: Mapping[str, Any]) -> tuple[str, ...]:
    """Torch calls AMD's GPUs "cuda" too, so that device asks for any GPU."""
    return ("gpu",) if _device(params)[0] == "cuda" else ()


def select(case: Case) -> None:
    kind, index = _device(case.params)
    if kind in _UNTIMED:
        skip(f"benchgate cannot time the device {kind}")
    if case.needs_gpu:
        require_gpu()
        if index >= torch.cuda.device_count():
            skip(f"needs GPU {index}, and torch sees only {torch.cuda.device_count()}")
        torch.cuda.set_device(index)


def require_gpu() -> None:
    if not torch.cuda.is_available():
        skip(f"needs a GPU, and torch {torch.__version__} cannot use one here")


def gpu_in_use() -> bool:
    """See the GPU in a case that never declared it, whose time must be synchronized too."""
    return bool(torch.cuda.is_initialized())  # type: ignore[no-untyped-call]


def has_device_time(case: Case) -> bool:
    """A file that only asks which GPU there is initializes CUDA for its CPU cases too."""
    on_cpu = "device" in case.params and _device(case.params)[0] == "cpu"
    return case.needs_gpu or (not on_cpu and torch.cuda.max_memory_allocated() > 0)


def _device(params: Mapping[str, Any]) -> tuple[str, int]:
    kind, _, index = str(params.get("device", "cpu")).partition(":")
    return kind, int(index) if index.isdigit() else 0
