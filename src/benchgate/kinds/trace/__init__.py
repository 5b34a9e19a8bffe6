"""``kind: trace``: how fast backends load and query Kineto traces."""

from collections.abc import Mapping
from typing import Any

from benchgate.kinds.trace import extra_metrics
from benchgate.kinds.trace.options import BUILT_IN, Options
from benchgate.plugins import Kind


def _metrics(options: Mapping[str, Any]) -> list[str] | None:
    if set(options["backends"]) - set(BUILT_IN):
        return None  # A user's backend names its metrics as it runs.
    return [extra_metrics.FIRST_CALL.name, *extra_metrics.TOTALS]


KIND = Kind(Options, cases=f"{__name__}.cases", metrics=_metrics)
