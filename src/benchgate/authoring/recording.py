"""``record``: a number of the user's own."""

import math
from dataclasses import dataclass
from typing import SupportsFloat

from benchgate.records.metric import CALL_COUNTS, GPU_CLOCK, METRICS, START_UP, Direction, Metric

_MOST_NAMES = 100
_LONGEST_NAME = 100
_OURS = {*METRICS, *CALL_COUNTS, GPU_CLOCK.name, *(metric.name for metric in START_UP)}


@dataclass(frozen=True)
class Recorded:
    metric: Metric
    value: float
    threshold: float | None


recorded: dict[str, Recorded] = {}
"""By name, the latest value that this process has recorded for its case."""


def record(
    name: str,
    value: SupportsFloat,
    *,
    unit: str = "",
    better: Direction = "lower",
    threshold: float | None = None,
) -> None:
    """Store a number with the case that is running, as a metric. Its latest value counts.

    Args:
        name: The metric's name, which ``--gate`` takes.
        value: A finite number, or a tensor of one.
        unit: What reports print after it.
        better: "lower" or "higher".
        threshold: The smallest change that matters, as a fraction; by default the case's.
    """
    for what, text in (("name", name), ("unit", unit)):
        if not (isinstance(text, str) and text.isprintable() and len(text) <= _LONGEST_NAME):
            raise ValueError(f"record's {what} must be text of up to {_LONGEST_NAME} characters")
    if name in _OURS or not name.strip():
        raise ValueError(
            f"record needs a name that is not one of benchgate's metrics, not {name!r}"
        )
    if name not in recorded and len(recorded) >= _MOST_NAMES:
        raise ValueError(f"a case may record up to {_MOST_NAMES} names")
    if better not in ("lower", "higher"):
        raise ValueError(f'better must be "lower" or "higher", not {better!r}')
    if threshold is not None and not (isinstance(threshold, float) and 0 < threshold < 1):
        raise ValueError(f"threshold must be a fraction, such as 0.02 for 2%, not {threshold!r}")
    if not hasattr(value, "__float__") or not math.isfinite(number := float(value)):
        raise ValueError(f"{name} must be a finite number, not {value!r}")
    recorded[name] = Recorded(Metric(name, unit, better), number, threshold)
