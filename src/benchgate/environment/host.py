"""The CPU, memory and kernel, from psutil, /proc and /sys."""

import platform
from itertools import takewhile
from pathlib import Path

import psutil

from benchgate.records.environment import Host

_CPUS = "sys/devices/system/cpu"


def read_host(root: Path = Path("/")) -> Host:
    """Describe this machine. ``root`` is the folder that holds ``proc`` and ``sys``."""
    processor = _first_processor(root / "proc/cpuinfo")
    flags = processor.get("flags")
    return Host(
        hostname=platform.node(),
        system=platform.system(),
        kernel=platform.release(),
        architecture=platform.machine(),
        cpu=_model(processor),
        logical_cores=psutil.cpu_count(),
        physical_cores=psutil.cpu_count(logical=False),
        memory_bytes=psutil.virtual_memory().total,
        governor=_read(root / _CPUS / "cpu0/cpufreq/scaling_governor"),
        turbo=_turbo(root / _CPUS),
        virtual=None if flags is None else "hypervisor" in flags.split(),
        clock_mhz=_clock_mhz(root / _CPUS, processor),
        load=psutil.getloadavg()[0],
    )


def _first_processor(cpuinfo: Path) -> dict[str, str]:
    """Return the first core's fields. Reading on could make the kernel sample every clock."""
    try:
        with cpuinfo.open(errors="replace") as lines:
            pairs = [line.partition(":") for line in takewhile(str.strip, lines)]
    except OSError:
        return {}
    return {key.strip(): " ".join(value.split()) for key, _, value in pairs}


def _model(processor: dict[str, str]) -> str | None:
    if "CPU part" in processor:  # Arm kernels give numbers, and at most a generic name.
        return f"implementer {processor.get('CPU implementer')} part {processor['CPU part']}"
    return processor.get("model name") or processor.get("cpu")


def _turbo(cpus: Path) -> bool | None:
    if (disabled := _read(cpus / "intel_pstate/no_turbo")) is not None:
        return disabled == "0"
    if (enabled := _read(cpus / "cpufreq/boost")) is not None:
        return enabled == "1"
    return None


def _clock_mhz(cpus: Path, processor: dict[str, str]) -> float | None:
    kilohertz = _read(cpus / "cpu0/cpufreq/scaling_cur_freq")
    try:
        return float(kilohertz) / 1000 if kilohertz else float(processor["cpu MHz"])
    except (KeyError, ValueError):
        return None


def _read(path: Path) -> str | None:
    try:
        return path.read_text(errors="replace").strip() or None
    except OSError:
        return None
