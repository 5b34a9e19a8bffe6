"""A name for the hardware, so that equal machines share a history."""

import hashlib
import json
import math
from collections.abc import Sequence

from benchgate.records.environment import Gpu, Host


def fingerprint(host: Host, gpus: Sequence[Gpu]) -> str:
    """Stored histories are keyed by this: changing what goes in splits every one of them."""
    cards = [[g.vendor, g.model, g.architecture, _size_class(g.memory_bytes)] for g in gpus]
    hardware = [
        host.architecture,
        host.cpu,
        host.logical_cores,
        host.physical_cores,
        _size_class(host.memory_bytes),
        sorted(cards, key=json.dumps),
    ]
    return hashlib.sha256(json.dumps(hardware).encode()).hexdigest()[:16]


def _size_class(size: int | None) -> int | None:
    # Reported memory moves with the kernel, the driver and ECC. Half-octave classes have their
    # edges at 1.19 and 1.68 times a power of two, clear of the sizes that are commonly fitted.
    return round(2 * math.log2(size)) if size else None
