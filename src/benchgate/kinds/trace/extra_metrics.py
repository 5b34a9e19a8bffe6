"""The numbers that a backend reports for itself."""

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

from benchgate.errors import InputError
from benchgate.harness.workload import Reading
from benchgate.records.metric import FIRST_CALL, METRICS, Metric

TOTALS = ("kernels", "kernel_names", "kernel_microseconds")
"""The metrics in which a built-in backend reports what it found in the trace."""


def choose(reported: Mapping[Any, Any]) -> tuple[list[str], list[str]]:
    """Return the names that every round must report, and a warning for each of the others."""
    usable, warnings = [], []
    for name, value in reported.items():
        if not isinstance(name, str) or name in ("", *METRICS, FIRST_CALL.name):
            warnings.append(f"the extra metric {name!r} is left out; give it another name")
        elif not _is_comparable(value):
            warnings.append(f"{_fault(name, value)}, so it is left out")
        else:
            usable.append(name)
    return usable, warnings


def read(reported: Mapping[str, Any], names: Sequence[str]) -> list[Reading]:
    readings = []
    for name in names:
        value: Any = reported.get(name)
        if not _is_comparable(value):
            raise InputError(_fault(name, value))
        metric = Metric(name, "", "higher" if name.endswith("_per_second") else "lower")
        number = int(value) if isinstance(value, numbers.Integral) else float(value)
        readings.append(Reading(metric, "backend", number))
    return readings


def _is_comparable(value: Any) -> bool:
    """Return whether a value is a finite number from 0 up. Negative ones cannot be compared."""
    return isinstance(value, numbers.Real) and 0 <= float(value) < math.inf


def _fault(name: str, value: Any) -> str:
    return f"the extra metric {name} is {value!r:.60}, not a number of zero or more"
