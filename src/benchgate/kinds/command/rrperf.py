"""What AMD's rrperf does for its suites, which every file of problems gets as well."""

import importlib
import importlib.machinery
import importlib.util
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

PROBLEMS = "rrperf.problems"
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


def package_beside(build: str) -> Path:
    return Path(build).parent / "scripts" / "lib" / "rrperf"


def register(near: Sequence[Path]) -> None:
    """Make ``rrperf`` a bare package, as its ``__init__`` imports scipy and pandas.

    It is the first of these folders that has the problems, or else the one on the path.
    """
    for name in [name for name in sys.modules if name.partition(".")[0] == "rrperf"]:
        del sys.modules[name]
    folders = [*near, *(Path(entry, "rrperf") for entry in sys.path)]
    for folder in folders:
        if folder.name == "rrperf" and (folder / "problems.py").is_file():
            spec = importlib.machinery.ModuleSpec("rrperf", None, is_package=True)
            spec.submodule_search_locations = [str(folder)]
            sys.modules["rrperf"] = importlib.util.module_from_spec(spec)
            importlib.import_module(PROBLEMS)
            return
