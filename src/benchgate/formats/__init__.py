"""Other tools' files, in and out."""

import importlib
from collections.abc import Callable
from typing import cast

from benchgate.records.run import Run

EXPORTS = {
    "csv": "benchgate.formats.csv",
    "instruction-counts": "benchgate.formats.instruction_counts",
    "oss-v3": "benchgate.formats.oss_v3",
    "compile-time": "benchgate.formats.compile_time",
    "userbenchmark": "benchgate.formats.userbenchmark",
    "hipblaslt": "benchgate.formats.hipblaslt",
}
"""The formats of one file, and the module whose ``export`` writes each."""


def load_export(name: str) -> Callable[[Run], str]:
    return cast(Callable[[Run], str], importlib.import_module(EXPORTS[name]).export)
