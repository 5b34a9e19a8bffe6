"""The labels by which targets and cases ask for hardware."""

import re
from collections.abc import Sequence

from benchgate.records.environment import Gpu, Host

_RUNTIMES = {"nvidia": "cuda", "amd": "rocm"}
_MODELS = (
    re.compile(r"\b(?:rtx|gtx|rx) ?(?:pro )?a?\d{3,4}(?: (?:ti|super|ada|xtx|xt|gre)\b)*"),
    re.compile(r"\b(?!sxm|hbm|gen)[a-z]{1,2}\d{1,4}[a-z]?\b"),
)


def derive_labels(host: Host, gpus: Sequence[Gpu]) -> tuple[str, ...]:
    labels: list[str | None] = ["cpu", host.architecture.lower()]
    for gpu in gpus:
        labels += ["gpu", _RUNTIMES[gpu.vendor], _short_model(gpu.model), gpu.architecture]
    return tuple(dict.fromkeys(label for label in labels if label))


def _short_model(model: str) -> str | None:
    for pattern in _MODELS:
        if match := pattern.search(model.lower()):
            return match[0].replace(" ", "")
    return None
