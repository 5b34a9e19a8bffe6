"""``kind: fuser``: TorchScript graphs, timed under each fuser."""

from benchgate.kinds.fuser.options import Options
from benchgate.plugins import Baseline, Export, Kind

KIND = Kind(
    Options,
    cases=f"{__name__}.cases",
    exports={"userbenchmark": Export(f"{__name__}.export:export", names_targets=True)},
    baseline=Baseline("fuser", "no_fuser", row="graph", flag="fused"),
)
