"""Numbers in the units that people read them in."""

import math
import re
from typing import TypeGuard

from benchgate.records.metric import CALL_COUNTS, INSTRUCTIONS, Metric

ABSENT = "–"

_TIMES = ((1e-9, "ns"), (1e-6, "µs"), (1e-3, "ms"), (1.0, "s"))
_SIZES = tuple((1024.0**i, unit) for i, unit in enumerate(("B", "KiB", "MiB", "GiB", "TiB")))
_PREFIXES = ("", "k", "M", "G", "T", "P")
_ROUNDING = 0.01
"""How far three significant digits can move the quotient of two values."""


def known(value: float | None) -> TypeGuard[float]:
    return value is not None and math.isfinite(value)


def quantity(value: float | None, unit: str) -> str:
    """Format a value as ``12.3 µs``, ``1.50 MiB`` or ``4.20 GFLOP/s``. An int keeps every digit."""
    if not known(value):
        return ABSENT
    if unit == "s":
        return _scaled(value, _TIMES)
    if unit == "B":
        return _scaled(value, _SIZES)
    if unit in ("B/s", "FLOP/s"):
        return _scaled(value, tuple((1e3**i, p + unit) for i, p in enumerate(_PREFIXES)))
    # A unit such as GB/s has a prefix already.
    if re.fullmatch(r"[a-z]{3,}/s", unit):
        steps = tuple((1e3**i, f"{p} {unit}".strip()) for i, p in enumerate(_PREFIXES))
        return _scaled(value, steps)
    digits = f"{value:,}" if isinstance(value, int) else _digits(value)
    return f"{digits} {unit}".strip()


def amount(value: float | None, metric: Metric) -> str:
    """Format a metric's value. An exact one is never scaled, and a count has no unit."""
    if not known(value) or not (metric.exact or metric.unit == INSTRUCTIONS.unit):
        return quantity(value, metric.unit)
    bare = metric.unit == INSTRUCTIONS.unit or (
        metric in CALL_COUNTS.values() and metric.unit != "B"
    )
    unit = "" if bare else metric.unit
    digits = f"{int(value):,}" if value == int(value) else f"{value:,.2f}"
    return f"{digits} {unit}".strip()


def change(fraction: float | None) -> str:
    """Format a fraction with its sign, as ``+0.52%``."""
    if not known(fraction):
        return ABSENT
    return ("−" if fraction < 0 else "+") + percent(abs(fraction))


def percent(fraction: float | None) -> str:
    if not known(fraction):
        return ABSENT
    return f"{fraction:.2%}" if 0 < abs(fraction) < 0.01 else f"{fraction:.1%}"


def ratio(value: float | None, exact: bool = False) -> str:
    """Format a ratio as ``1.050×``. An exact one gets another digit, as its threshold is 0.5%."""
    return f"{_factor(value, exact)}×" if known(value) else ABSENT


def disagree(base: float | None, head: float | None, estimate: float | None) -> bool:
    """Return whether dividing head by base gives something other than the estimated ratio."""
    if not (known(base) and known(head) and known(estimate)):
        return False
    return not math.isclose(head, base * estimate, rel_tol=_ROUNDING)


def levels(base: float | None, head: float | None, estimate: float | None, metric: Metric) -> str:
    """Format both sides as ``20.0 µs → 21.0 µs``, with a note if they do not give the ratio."""
    note = " (each side's own median)" if disagree(base, head, estimate) else ""
    return f"{amount(base, metric)} → {amount(head, metric)}{note}"


def interval(low: float | None, high: float | None, exact: bool = False) -> str:
    if low is None or high is None or math.isnan(low) or math.isnan(high):
        return ABSENT
    return f"{_factor(low, exact)}–{_factor(high, exact)}"


def calls(count: float) -> str:
    """Format a number of calls or instructions for one call of a case. It need not be whole."""
    if not known(count):
        return ABSENT
    return f"{count:,.0f}" if math.isclose(count, round(count), rel_tol=1e-3) else _digits(count)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _factor(value: float, exact: bool) -> str:
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    return f"{value:.{4 if exact else 3}f}" if 0.1 <= value < 10 else _digits(value)


def _scaled(value: float, steps: tuple[tuple[float, str], ...]) -> str:
    # 999.7 µs rounds to four digits, so it belongs to the next unit.
    size, unit = next((step for step in steps if abs(value) / step[0] < 999.5), steps[-1])
    if unit == "B":
        return f"{value:.0f} B"
    return f"{_digits(value / size)} {unit}"


def _digits(value: float) -> str:
    """Format with three significant digits, or with all those before the point."""
    if value == 0:
        return "0"
    return f"{value:,.0f}" if 99.95 <= abs(value) < 1e15 else f"{value:#.3g}"
