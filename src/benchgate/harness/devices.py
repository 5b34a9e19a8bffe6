"""Which device a case asks for, and whether this torch can time it."""

from collections.abc import Mapping
from typing import Any

import torch

from benchgate.authoring import skip
from benchgate.records.case import Case
from benchgate.records.reasons import Reason

# Devices that are skipped. They run asynchronously, and our clocks would time only the launch.
_UNTIMED = ("mps", "xpu", "hpu", "xla", "mtia")


def labels_needed(params: Mapping[str, Any], ranks: int = 0) -> tuple[str, ...]:
    """Return the labels that a ``device`` parameter needs. To torch, AMD's GPUs are "cuda" too."""
    if _device(params) != "cuda":
        return ()
    return ("gpu", f"{ranks}gpus") if ranks > 1 else ("gpu",)


def select(case: Case, rank: int | None = None) -> None:
    """Make the case's device, or its rank's, the current one. Skip it if it cannot be timed."""
    kind, index = _device(case.params), case.gpu_index if rank is None else rank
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
    """Return whether a GPU has had tensors, even those of a case that never asked for one."""
    return bool(gpus_in_use())


def gpus_in_use() -> list[int]:
    """Return the indices of the GPUs that have had tensors.

    That CUDA has started is not enough: Dynamo starts it wherever there is a card.
    """
    if not torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        return []
    return [at for at in range(torch.cuda.device_count()) if torch.cuda.max_memory_reserved(at)]


def has_device_time(case: Case) -> bool:
    """Return whether the case does its work on the GPU.

    That one is in use is not enough: a file may put tensors there for its other cases.
    """
    on_cpu = "device" in case.params and _device(case.params) == "cpu"
    return case.needs_gpu or (not on_cpu and torch.cuda.max_memory_allocated() > 0)


def _device(params: Mapping[str, Any]) -> str:
    return str(params.get("device", "cpu")).partition(":")[0]
