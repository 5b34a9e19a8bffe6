"""AMD GPUs, from the JSON output of ``amd-smi``."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from typing import Any

from benchgate.environment.hardware import visible
from benchgate.records.environment import Gpu

TIMEOUT_SECONDS = 10.0

# amd-smi writes "MB" for mebibytes.
_SCALES = {"b": 1, "kb": 2**10, "mb": 2**20, "gb": 2**30, "mhz": 1, "ghz": 1000}


def read_amd_gpus(environ: Mapping[str, str]) -> list[Gpu]:
    """Return the visible GPUs, in HIP's order."""
    tool = _tool(environ)
    static = _query(tool, "static")
    if not static:
        return []
    metric, process = _query(tool, "metric"), _query(tool, "process")
    listing = _query(tool, "list", "-e")

    def hip_position(index: int) -> int:
        """Return HIP's number for a GPU, or amd-smi's own where an older release cannot tell."""
        position = _at(listing, index, "hip_id")
        return position if isinstance(position, int) else index

    gpus = [
        _gpu(index, static[index], metric.get(index), process.get(index), listing.get(index))
        for index in sorted(static, key=hip_position)
    ]
    # HIP chooses among the devices that the ROCr runtime below it has left.
    gpus = visible(gpus, environ.get("ROCR_VISIBLE_DEVICES"))
    return visible(gpus, environ.get("HIP_VISIBLE_DEVICES", environ.get("CUDA_VISIBLE_DEVICES")))


def read_card_facts(environ: Mapping[str, str], index: int) -> dict[str, str | None]:
    """Return a card's video BIOS, device id and performance level, which a ``Gpu`` lacks."""
    tool = _tool(environ)
    static = _query(tool, "static").get(index)
    level = _text(_query(tool, "metric"), index, "perf_level")
    return {
        "vbios": _text(static, "ifwi", "part_number") or _text(static, "vbios", "part_number"),
        "gpuid": _text(static, "asic", "device_id"),
        "perflevel": level and level.removeprefix("AMDSMI_DEV_PERF_LEVEL_").lower(),
    }


def _tool(environ: Mapping[str, str]) -> str:
    """Return amd-smi, which ROCm's packages do not put on the PATH."""
    path = f"{environ.get('PATH', os.defpath)}:{environ.get('ROCM_PATH') or '/opt/rocm'}/bin"
    return environ.get("BENCHGATE_AMD_SMI") or shutil.which("amd-smi", path=path) or "amd-smi"


def _query(tool: str, *arguments: str) -> dict[int, Any]:
    """Run amd-smi, and return each GPU's part of the answer by its index; nothing if it fails."""
    try:
        output = subprocess.run(
            [tool, *arguments, "--json"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
            check=True,
        ).stdout.decode(errors="replace")
        # Skip any warnings before the JSON, such as the one about the render group.
        start = re.search(r'^(\[\s*[{\]]|\{\s*")', output, re.MULTILINE)
        answer = json.JSONDecoder().raw_decode(output, start.start() if start else 0)[0]
    except (OSError, subprocess.SubprocessError, ValueError):
        return {}
    parts = _at(answer, "gpu_data") or answer  # Older releases give the bare list.
    if not isinstance(parts, list):
        return {}
    return {part["gpu"]: part for part in parts if isinstance(_at(part, "gpu"), int)}


def _gpu(index: int, static: Any, metric: Any, process: Any, listing: Any) -> Gpu:
    serial = _text(static, "asic", "asic_serial")
    uuid = f"GPU-{serial.lower().removeprefix('0x').zfill(16)}" if serial else None
    return Gpu(
        vendor="amd",
        index=index,
        model=_text(static, "asic", "market_name") or "AMD GPU",
        uuid=_text(listing, "hip_uuid") or uuid,
        architecture=_text(static, "asic", "target_graphics_version"),
        driver=_text(static, "driver", "version"),
        memory_bytes=_quantity(_at(static, "vram", "size")),
        memory_used_bytes=_quantity(_at(metric, "mem_usage", "used_vram")),
        clock_mhz=_quantity(_at(metric, "clock", "gfx_0", "clk")),
        max_clock_mhz=_quantity(_at(metric, "clock", "gfx_0", "max_clk")),
        memory_clock_mhz=_quantity(_at(metric, "clock", "mem_0", "clk")),
        other_processes=_other_processes(_at(process, "process_list")),
    )


def _other_processes(listed: Any) -> int | None:
    if not isinstance(listed, list):
        return None
    # Count the process ids. An idle card lists one item too, with a sentence in place of an id.
    return len({_at(item, "process_info", "pid") for item in listed} - {None, os.getpid()})


def _quantity(reading: Any) -> int | None:
    """Return bytes or MHz, from either ``{"value": 64, "unit": "MB"}`` or ``"64 MB"``."""
    if isinstance(reading, dict):
        reading = f"{reading.get('value')} {reading.get('unit')}"
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]+)", str(reading).lower())
    return round(float(match[1]) * _SCALES[match[2]]) if match and match[2] in _SCALES else None


def _text(data: Any, *keys: str | int) -> str | None:
    value = _at(data, *keys)
    return value if isinstance(value, str) and value not in ("", "N/A") else None


def _at(data: Any, *keys: str | int) -> Any:
    """Follow keys into nested mappings. Return None if a section is missing, or is "N/A"."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data
