"""``kind: script``: a program that times with ``triton.testing`` or torch's ``Timer``."""

import re
from dataclasses import dataclass
from pathlib import Path

from benchgate.plugins import Kind

_TIMES = (
    r"\b(do_bench\w*|perf_report|(blocked|adaptive)_autorange)\("
    r"|torch\.utils(\.| import )benchmark"
)
_RUNS = (
    r"(?m)^(if __name__ ==|for |with |(?!(torch|sys|os|logging|warnings)\.)[\w.]+\()"
    r"|^\w.*(do_bench|autorange|timeit)\("
)
"""Finds a statement that runs something, which a module that only defines helpers lacks."""


@dataclass(frozen=True)
class Options:
    path: Path
    args: tuple[str, ...] = ()


def _entry_path(file: Path) -> Path | None:
    is_test = file.name.startswith("test_") or file.stem.endswith("_test")
    runs = re.search(_RUNS, file.read_text("utf-8-sig", "replace"))
    return file if runs and not is_test else None


KIND = Kind(
    Options,
    cases=f"{__name__}.cases",
    runner=f"{__name__}.runner:ScriptRunner",
    file_marker=_TIMES,
    signature=_TIMES,
    entry_path=_entry_path,
    can_record=True,
)
