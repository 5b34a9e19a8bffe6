"""A compile-time result as a v3 record of PyTorch's benchmark database."""

from collections.abc import Mapping
from typing import Any


def v3_record(name: str, about: Mapping[str, Any], metric: str, value: float) -> dict[str, Any]:
    """``about`` is what ``describe`` gives, which a run keeps in its result's details."""
    return {
        "benchmark": {
            "name": "pr_time_benchmarks",
            "mode": about.get("mode"),
            "extra_info": {key: about.get(key) for key in ("is_dynamic", "device", "description")},
        },
        "model": {"name": name, "type": about.get("category"), "backend": about.get("backend")},
        "metric": {"name": metric, "benchmark_values": [value]},
    }
