"""``kind: function``: a file of ``@benchmark`` functions."""

from benchgate.kinds.function.options import Options
from benchgate.plugins import Kind

KIND = Kind(Options, cases=f"{__name__}.cases", counts_any_case=True)
