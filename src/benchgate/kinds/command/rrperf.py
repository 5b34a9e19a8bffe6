"""Loads a file of problems as AMD's rrperf does, and holds rrperf's defaults."""

import importlib
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from benchgate.harness.benchmark_file import run_file
from benchgate.kinds import aliases

PROBLEMS = "rrperf.problems"
RESULT_SUFFIXES = (".yaml", ".yml")
DEFAULT_SUITE = {"gfx120*": "all_gfx120X", "*": "all"}
BUILD_VARIABLE = "ROCROLLER_BUILD_DIR"
PASS_ENV = ("ROC*",)
ENV = {"ROCROLLER_ENFORCE_GRAPH_CONSTRAINTS": "1", "ROCROLLER_AUDIT_CONTROL_TRACERS": "1"}
RULES: dict[str, Any] = {
    "workgroupMapping": lambda new: (new.workgroupMappingDim, new.workgroupMappingValue),
    "matchMemoryAccess": True,
    "unroll_x": 0,
    "unroll_y": 0,
    "storeLDS_D": lambda new: "LDS" in new.store,
    "streamK": lambda new: str(new.streamK) != "None",
    "streamKTwoTile": lambda new: new.streamK == "TwoTile",
    "streamKTwoTileDPFirst": lambda new: new.streamK == "TwoTileDPFirst",
}
"""For each field that only older checkouts have: its value, or a function of today's problem."""


def package_beside(build: str) -> Path:
    return Path(build).parent / "scripts" / "lib" / "rrperf"


def load_suite(path: Path, build: str) -> ModuleType:
    _provide_rrperf([path.parent, path.parent / "rrperf", package_beside(build)])
    return run_file(path)


def load_classes(path: Path) -> ModuleType:
    """Return an older checkout's version of a module that defines problems."""
    _provide_rrperf([path.parent, path.parent / "rrperf"])
    is_rrperfs = path.parts[-2:] == ("rrperf", "problems.py")
    return sys.modules[PROBLEMS] if is_rrperfs else run_file(path)


def _provide_rrperf(near: Sequence[Path]) -> None:
    """Make ``rrperf`` importable without its ``__init__``, which imports scipy and pandas.

    It comes from the first of these folders that has ``problems.py``, or else from the path.
    """
    aliases.withdraw("rrperf")
    for folder in (*near, *(Path(entry, "rrperf") for entry in sys.path)):
        if folder.name == "rrperf" and (folder / "problems.py").is_file():
            aliases.provide_package("rrperf", folder)
            importlib.import_module(PROBLEMS)
            return
