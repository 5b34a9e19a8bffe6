"""What follows from a machine's hardware: its visible GPUs, its labels and its fingerprint."""

import json
import math
import re
from collections.abc import Sequence

from benchgate.records.case import digest
from benchgate.records.environment import Gpu, Host

_RUNTIMES = {"nvidia": "cuda", "amd": "rocm"}
_MODELS = (
    re.compile(r"\b(?:rtx|gtx|rx) ?(?:pro )?a?\d{3,4}(?: (?:ti|super|ada|xtx|xt|gre)\b)*"),
    re.compile(r"\b(?!sxm|hbm|gen)[a-z]{1,2}\d{1,4}[a-z]?\b"),
)


def visible(gpus: Sequence[Gpu], setting: str | None, by_uuid: Sequence[Gpu] = ()) -> list[Gpu]:
    """Return the GPUs that the value of a ``*_VISIBLE_DEVICES`` variable lists, in its order.

    An item is a position or the start of a UUID. As in CUDA and ROCm, the list ends at the first
    item that names no GPU, so ``-1`` and the empty string hide them all. ``by_uuid`` are further
    devices that have no position.
    """
    if setting is None:
        return list(gpus)
    chosen: list[Gpu] = []
    for item in map(str.strip, setting.split(",")):
        if item.isdecimal():
            matches = set(gpus[int(item) : int(item) + 1])
        else:
            prefix = item.lower()
            matches = {g for g in (*gpus, *by_uuid) if g.uuid and g.uuid.lower().startswith(prefix)}
        if not item or len(matches) != 1 or not matches.isdisjoint(chosen):
            break
        chosen.extend(matches)
    return chosen


def derive_labels(host: Host, gpus: Sequence[Gpu]) -> tuple[str, ...]:
    """Return the labels by which targets and cases ask for this hardware, such as ``h100``."""
    labels: list[str | None] = ["cpu", host.architecture.lower()]
    for gpu in gpus:
        labels += ["gpu", _RUNTIMES[gpu.vendor], _short_model(gpu.model), gpu.architecture]
    labels += [f"{count}gpus" for count in range(2, len(gpus) + 1)]
    return tuple(dict.fromkeys(label for label in labels if label))


def _short_model(model: str) -> str | None:
    for pattern in _MODELS:
        if match := pattern.search(model.lower()):
            return match[0].replace(" ", "")
    return None


def fingerprint(host: Host, gpus: Sequence[Gpu]) -> str:
    """Return a digest of the hardware, which is the same for equal machines.

    Stored histories are keyed by it, so changing what goes in would split every one of them.
    """
    cards = [[g.vendor, g.model, g.architecture, _size_class(g.memory_bytes)] for g in gpus]
    return digest(
        host.architecture,
        host.cpu,
        host.logical_cores,
        host.physical_cores,
        _size_class(host.memory_bytes),
        sorted(cards, key=json.dumps),
    )


def _size_class(size: int | None) -> int | None:
    """Round a memory size to a power of √2, and return the exponent.

    The reported size moves with the kernel, the driver and ECC. The rounding has its edges at 1.19
    and 1.68 times a power of two, clear of the sizes that are commonly fitted.
    """
    return round(2 * math.log2(size)) if size else None
