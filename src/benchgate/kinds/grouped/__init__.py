"""``kind: grouped``: definitions in the style of PyTorch's ``benchmarks/instruction_counts``."""

from benchgate.kinds.grouped.options import Options
from benchgate.plugins import Export, Kind

KIND = Kind(
    Options,
    cases=f"{__name__}.cases",
    exports={"instruction-counts": Export(f"{__name__}.export:export")},
)
