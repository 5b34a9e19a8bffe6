"""A field of a client's result, as a metric."""

from dataclasses import dataclass

from benchgate.errors import InputError
from benchgate.records.metric import METRICS, Direction, Metric

SECONDS = {
    "ns": 1e-9,
    "us": 1e-6,
    "µs": 1e-6,
    "\N{GREEK SMALL LETTER MU}s": 1e-6,
    "ms": 1e-3,
    "s": 1.0,
}
_POWERS = {"k": 1, "K": 1, "M": 2, "G": 3, "T": 4}
_UNITS = {
    **{unit: ("s", scale) for unit, scale in SECONDS.items()},
    **{p + unit: (unit, 1e3**n) for p, n in _POWERS.items() for unit in ("B", "B/s", "FLOP/s")},
    **{f"{p}i{unit}": (unit, 1024.0**n) for p, n in _POWERS.items() for unit in ("B", "B/s")},
    **{f"{p}FLOPS": ("FLOP/s", 1e3**n) for p, n in _POWERS.items()},
}


@dataclass(frozen=True)
class Mapped:
    """One item of an entry's ``metrics``."""

    field: str | None = None
    """By default the metric's name. Dots lead into nested mappings."""
    unit: str | None = None
    better: Direction | None = None
    gate: bool = False

    @property
    def is_read(self) -> bool:
        """Whether it names a field to read. If not, it only gates a metric that is read anyway."""
        return self.field is not None or self.unit is not None

    @property
    def scale(self) -> float:
        return _UNITS.get(self.unit or "", ("", 1.0))[1]

    def metric(self, name: str) -> Metric:
        if not name or "[" in name:
            raise InputError(f'"{name}" cannot name a metric; give one without "[", and a field')
        unit = _UNITS[self.unit][0] if self.unit in _UNITS else self.unit or ""
        metric = Metric(name, unit, self.better or ("higher" if unit.endswith("/s") else "lower"))
        known = METRICS.get(name, metric)
        if known.exact:
            raise InputError(f'"{name}" is a count that benchgate takes; give yours another name')
        if known != metric:
            units = ", ".join(u for u, (base, _) in _UNITS.items() if base == known.unit)
            raise InputError(
                f'the metric "{name}" needs a unit ({units or known.unit}), '
                f"and {known.better} is better; say so, or give it another name"
            )
        # Never guess the direction: that would call a fall in "gflops" an improvement.
        if not (self.better or name in METRICS or unit in ("s", "B") or unit.endswith("/s")):
            raise InputError(f'the metric "{name}" needs better: lower, or better: higher')
        return metric
