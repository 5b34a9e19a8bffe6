"""What AMD's rrperf does for its suites, which every file of problems gets as well."""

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
