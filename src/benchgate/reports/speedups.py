"""Each implementation's speed-up over a baseline, as ranking measured it in turns."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from statistics import geometric_mean

from benchgate.plugins import Baseline, find_kind
from benchgate.records.metric import DEVICE_TIME, TIME
from benchgate.records.result import Measurement, Result, Status
from benchgate.records.run import Run
from benchgate.reports import units
from benchgate.reports.tables import Table
from benchgate.reports.text import case_names, listed, one_line

_DRIFT = 1.25
"""The factor by which two timings of the same code can differ when they do not take turns."""
_SPREADS = 3
_PAIRED = "took turns with the baseline, and has its 95% interval, with ~ if that includes 1."
_UNPAIRED = (
    f"with no interval was timed by itself. ~ marks what may be only noise: within "
    f"{_DRIFT}× of no change or {_SPREADS} times the spread between rounds, or timed on a busy "
    "machine."
)


@dataclass(frozen=True)
class Speedup:
    status: Status
    flag: bool | None
    """The value of the detail that ``Baseline.flag`` names, if the result has it."""
    speedup: float | None
    """The baseline's time over this one; None unless both were measured in the same way."""
    noise: float | None
    """The factor, either way, that noise alone could give; infinite on a busy machine."""
    interval: tuple[float, float] | None = None
    """None if it did not take turns with the baseline, as in runs that the first release stored."""


@dataclass(frozen=True)
class Speedups:
    """The speed-ups on one device. A mean over two devices would describe neither."""

    baseline: Baseline
    device: str
    seconds: dict[str, float | None]
    """The baseline's time, by row."""
    columns: dict[str, dict[str, Speedup]]
    """By implementation, then by row."""

    def covered(self, column: str) -> dict[str, float]:
        """Return an implementation's speed-ups, for the rows that have one."""
        return {row: s.speedup for row, s in self.columns[column].items() if s.speedup}

    def mean(self, column: str) -> float | None:
        covered = self.covered(column)
        return geometric_mean(covered.values()) if covered else None

    def noise_of_mean(self, column: str) -> float | None:
        """Return the rows' mean noise. More rows do not shrink it: one slow spell can hit many."""
        noises = [each.noise for each in self.columns[column].values() if each.noise]
        return geometric_mean(noises) if noises else None


@dataclass(frozen=True)
class _Timed:
    result: Result
    seconds: float | None
    conditions: tuple[str, str]
    """The method and the hardware."""
    spread: float = 0.0


def speedups(target: Run) -> list[Speedups]:
    """Return the speed-ups in head's results on one target, for each baseline and device."""
    groups: dict[tuple[Baseline, str], list[_Timed]] = defaultdict(list)
    declared = {
        (r.case.kind, r.case.group, r.case.name): Baseline(parameter, str(value), row="case")
        for r in target.results
        for parameter, value in r.details.get("baseline", {}).items()
    }
    for shard in target.shards:
        hardware = shard.environments["head"].fingerprint if "head" in shard.environments else ""
        for result in shard.results:
            params, case = result.case.params, result.case
            kind = find_kind(case.kind)
            baseline = (kind and kind.baseline) or declared.get((case.kind, case.group, case.name))
            if baseline and baseline.parameter in params and result.side == "head":
                groups[baseline, str(params.get("device", ""))].append(_timed(result, hardware))
    found = (_compare(baseline, device, times) for (baseline, device), times in groups.items())
    return [each for each in found if each.columns]


def speedup_tables(target: Run) -> list[Table]:
    return [table for table, _ in speedup_views(target)]


def speedup_views(target: Run) -> list[tuple[Table, Speedups]]:
    """Return each table with its numbers, unless no implementation in it was measured."""
    return [
        (_table(found, ", head" if target.info.mode == "pr" else ""), found)
        for found in speedups(target)
        if any(each.status == "ok" for column in found.columns.values() for each in column.values())
    ]


def _timed(result: Result, hardware: str) -> _Timed:
    measured = result.measurements if result.status == "ok" else ()
    for found in sorted(measured, key=lambda each: each.metric != DEVICE_TIME):
        if found.metric in (TIME, DEVICE_TIME) and units.known(found.value) and found.value > 0:
            return _Timed(result, found.value, (found.method, hardware), _spread(found))
    return _Timed(result, None, ("", hardware))


def _spread(time: Measurement) -> float:
    """Return the spread between rounds, or infinity if most samples had to wait for a core.

    Such rounds can agree with each other, and all be far off.
    """
    if 2 * sum(sample.disturbed for sample in time.samples) > len(time.samples):
        return math.inf
    return time.spread if units.known(time.spread) else 0.0


def _compare(baseline: Baseline, device: str, times: list[_Timed]) -> Speedups:
    rows = []
    for case in (each.result.case for each in times):
        others = sorted(case.params.keys() - {baseline.parameter, "device"})
        params = {name: case.params[name] for name in others}
        threads = 1 if baseline.parameter == "threads" else case.threads
        rows.append(replace(case, id="", params=params, threads=threads))
    names = case_names(rows)
    columns: dict[str, dict[str, _Timed]] = defaultdict(dict)
    for row, each in zip(rows, times, strict=True):
        columns[str(each.result.case.params[baseline.parameter])][names[row.id]] = each
    base = columns.pop(baseline.value, {})
    return Speedups(
        baseline,
        device,
        {row: base[row].seconds if row in base else None for row in names.values()},
        {
            column: {row: _speedup(base.get(row), t, baseline.flag) for row, t in found.items()}
            for column, found in columns.items()
        },
    )


def _speedup(base: _Timed | None, timed: _Timed, flag: str | None) -> Speedup:
    ratio = noise = interval = None
    if paired := timed.result.details.get("speedup"):
        ratio, interval = paired["value"], (paired["low"], paired["high"])
        noise = math.sqrt(paired["high"] / paired["low"])
    elif base and base.seconds and timed.seconds and base.conditions == timed.conditions:
        ratio = base.seconds / timed.seconds
        noise = max(_DRIFT, 1 + _SPREADS * math.hypot(base.spread, timed.spread))
    return Speedup(
        timed.result.status, timed.result.details.get(flag or ""), ratio, noise, interval
    )


def _table(found: Speedups, side: str) -> Table:
    baseline, place = found.baseline, f" on {found.device}" if found.device else ""
    columns = {baseline.value: [*(units.quantity(t, "s") for t in found.seconds.values()), ""]}
    timed = [each for rows in found.columns.values() for each in rows.values() if each.speedup]
    ways = dict.fromkeys(_PAIRED if each.interval else _UNPAIRED for each in timed)
    notes = [f"Each {baseline.parameter.removesuffix('s')} {way}" for way in ways]
    for column, rows in found.columns.items():
        cells = [_cell(rows.get(row), baseline.flag) for row in found.seconds]
        mean = _times(found.mean(column), found.noise_of_mean(column))
        columns[one_line(column)] = [*cells, mean]
        if found.covered(column) and (
            baseline.flag or len(found.covered(column)) < len(found.seconds)
        ):
            notes.append(_coverage(found, column))
    title = one_line(f"Speed-up over {baseline.value}{place}{side}")
    return Table(title, baseline.row, [*found.seconds, "geometric mean"], columns, tuple(notes))


def _cell(found: Speedup | None, flag: str | None) -> str:
    if found is None:
        return units.ABSENT
    if found.status != "ok":
        return found.status
    shown = _times(found.speedup, found.noise) if found.speedup else "no baseline"
    if found.interval:
        shown += f" ({units.interval(*found.interval)})"
    return f"(not {flag}) {shown}" if found.flag is False else shown


def _times(speedup: float | None, noise: float | None) -> str:
    if not speedup or not noise:
        return units.ABSENT
    # Below 0.1, keep two significant digits, or 300 times slower would show as 0.00.
    digits = f"{speedup:,.2f}" if speedup >= 0.1 else f"{speedup:#.2g}"
    return f"~{digits}×" if 1 / noise <= speedup <= noise else f"{digits}×"


def _coverage(found: Speedups, column: str) -> str:
    covered = found.covered(column)
    rows = units.counted(len(found.seconds), found.baseline.row)
    note = f"The mean of {one_line(column)} covers {len(covered):,} of {rows}"
    if flagged := sum(found.columns[column][row].flag is False for row in covered):
        note += f", {flagged:,} of them not {found.baseline.flag}"
    if left_out := [row for row in found.seconds if row not in covered]:
        note += f"; it leaves out {listed(left_out)}"
    return f"{note}."
