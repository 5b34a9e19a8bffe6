"""The machine as rrperf's ``machine-specs.txt`` describes it."""

import os
import platform
from pathlib import Path

import yaml

from benchgate.environment.amd import read_card_facts
from benchgate.records.environment import Environment

LOG_NAME = "machine-specs"
"""The log in which a run keeps this text, since it may be exported on another machine."""

_TAG = "!rrperfMachineSpecs"


def read_machine_specs(environment: Environment) -> str:
    """Return the file's text for this machine. A fact that cannot be read is left empty."""
    host, gpu = environment.host, next(iter(environment.gpus), None)
    card = read_card_facts(os.environ, gpu.index) if gpu and gpu.vendor == "amd" else {}
    version = Path(os.environ.get("ROCM_PATH", "/opt/rocm"), ".info", "version")
    try:
        distro = platform.freedesktop_os_release().get("PRETTY_NAME")
    except OSError:
        distro = None
    specs = {
        "hostname": host.hostname,
        "cpu": host.cpu,
        "kernel": host.kernel,
        "ram": _gibibytes(host.memory_bytes),
        "distro": distro,
        "rocmversion": version.read_text().strip() if version.is_file() else None,
        **{name: card.get(name) for name in ("vbios", "gpuid", "perflevel")},
        "deviceinfo": gpu and gpu.model,
        "vram": gpu and _gibibytes(gpu.memory_bytes),
        "mclk": gpu and gpu.memory_clock_mhz and f"{gpu.memory_clock_mhz}Mhz",
        "sclk": gpu and gpu.clock_mhz and f"{gpu.clock_mhz}Mhz",
    }
    return f"{_TAG}\n" + yaml.safe_dump({name: value or "" for name, value in specs.items()})


def _gibibytes(size: int | None) -> str | None:
    return f"{size / 2**30:.2f} GiB" if size else None
