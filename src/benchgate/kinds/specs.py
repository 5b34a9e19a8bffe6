"""What the supervisor reads in the spec of a case that comes from a file."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from benchgate.records.metric import COMPILE_INSTRUCTIONS, INSTRUCTIONS, TIME, WORK_INSTRUCTIONS

_COUNTS = (INSTRUCTIONS.name, WORK_INSTRUCTIONS.name, COMPILE_INSTRUCTIONS.name)


def spec_of(path: Path, metrics: Collection[str] = (TIME.name,), **own: Any) -> dict[str, Any]:
    counted = [name for name in _COUNTS if name in metrics]
    return {"path": str(path), "timed": TIME.name in metrics, "counted": counted, **own}
