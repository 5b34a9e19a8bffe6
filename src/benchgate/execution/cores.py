"""Choosing the cores that cases are pinned to."""

import os
import re
import sys
from pathlib import Path

import psutil


def rank_cores() -> list[int]:
    """Best first: one thread of each physical core, idle ones first, far from core 0's work."""
    busy = psutil.cpu_percent(interval=0.05, percpu=True)
    allowed = os.sched_getaffinity(0) if sys.platform == "linux" else range(len(busy))
    loaded = {core for core, percent in enumerate(busy) if percent > 50}
    return sorted(allowed, key=lambda core: (_is_second_thread(core), core in loaded, -core))


def _is_second_thread(core: int) -> bool:
    siblings = Path(f"/sys/devices/system/cpu/cpu{core}/topology/thread_siblings_list")
    return siblings.exists() and re.split(r"\D", siblings.read_text())[0] != str(core)
