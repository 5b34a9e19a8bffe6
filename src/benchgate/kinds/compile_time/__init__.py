"""``kind: compile_time``: scripts written for PyTorch's ``BenchmarkBase``."""

from benchgate.kinds.compile_time.options import Options
from benchgate.plugins import Export, Kind

KIND = Kind(
    Options,
    cases=f"{__name__}.cases",
    exports={"compile-time": Export(f"{__name__}.export:export")},
)
