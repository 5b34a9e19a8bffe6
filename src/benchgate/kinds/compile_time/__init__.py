"""``kind: compile_time``: scripts written for PyTorch's ``BenchmarkBase``."""

from benchgate.kinds.compile_time.options import Options
from benchgate.plugins import Export, Kind

KIND = Kind(
    Options,
    cases=f"{__name__}.cases",
    exports={"compile-time": Export(f"{__name__}.export:export")},
    expected_by_name=True,  # As a script writes them when it runs by itself.
    v3_record=f"{__name__}.dashboards:stored_v3_record",
    scribe_entries=f"{__name__}.dashboards:scribe_entries",
)
