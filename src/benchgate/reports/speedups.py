"""What each fuser gained on each graph, over running the graph unfused."""

import json
import math
from collections import defaultdict
from dataclasses import dataclass, replace
from statistics import geometric_mean

from benchgate.records.metric import TIME
from benchgate.records.result import Measurement, Result, Status
from benchgate.records.run import Run
from benchgate.reports import units
from benchgate.reports.tables import Table
from benchgate.reports.text import case_names, listed, one_line

BASELINE = "no_fuser"

_DRIFT = 1.25
"""How far apart two timings of the same code can be when they do not take turns."""
_SPREADS = 3
_NOISE = (
    f"Fusers are timed one after another. ~ marks what may be only noise: within {_DRIFT}× of no "
    f"change or {_SPREADS} times the spread between rounds, or timed on a busy machine."
)


@dataclass(frozen=True)
class Speedup:
    status: Status
    fused: bool | None
    """None where the result does not say."""
    speedup: float | None
    """The unfused time over this one; None unless both were measured, and measured alike."""
    noise: float | None
    """The factor, either way, that drift alone could give; infinite on a busy machine."""


@dataclass(frozen=True)
class Speedups:
    """Those of one device, since a mean over two would describe neither."""

    device: str
    baselines: dict[str, float | None]
    """By graph, in seconds."""
    fusers: dict[str, dict[str, Speedup]]
    """By fuser, then by graph."""

    def covered(self, fuser: str) -> dict[str, float]:
        return {graph: s.speedup for graph, s in self.fusers[fuser].items() if s.speedup}

    def mean(self, fuser: str) -> float | None:
        covered = self.covered(fuser)
        return geometric_mean(covered.values()) if covered else None

    def noise_of_mean(self, fuser: str) -> float | None:
        """It does not shrink with more graphs, since one slow spell can cover many cases."""
        noises = [each.noise for each in self.fusers[fuser].values() if each.noise]
        return geometric_mean(noises) if noises else None


@dataclass(frozen=True)
class _Timed:
    result: Result
    seconds: float | None
    conditions: tuple[str, str]
    """The method and the hardware."""
    spread: float = 0.0


def speedups(target: Run) -> list[Speedups]:
    """From head's results on one target."""
    devices: dict[str, list[_Timed]] = defaultdict(list)
    for shard in target.shards:
        hardware = shard.environments["head"].fingerprint if "head" in shard.environments else ""
        for result in shard.results:
            case = result.case
            if case.kind == "fuser" and result.side == "head" and "fuser" in case.params:
                devices[str(case.params.get("device", ""))].append(_timed(result, hardware))
    found = (_on_device(device, rows) for device, rows in devices.items())
    return [device for device in found if device.fusers]


def speedup_tables(target: Run) -> list[Table]:
    side = ", head" if target.info.mode == "pr" else ""
    return [
        Table(
            one_line(f"Speed-up over {BASELINE} on {found.device}{side}"),
            "graph",
            [*found.baselines, "geometric mean"],
            {
                BASELINE: [*(units.quantity(t, "s") for t in found.baselines.values()), ""],
                **{one_line(fuser): _column(found, fuser) for fuser in found.fusers},
            },
            (_NOISE, *(_coverage(found, fuser) for fuser in found.fusers if found.covered(fuser))),
        )
        for found in speedups(target)
        if any(each.status == "ok" for column in found.fusers.values() for each in column.values())
    ]


def _timed(result: Result, hardware: str) -> _Timed:
    for found in result.measurements if result.status == "ok" else ():
        if found.metric.name == TIME.name and units.known(found.value) and found.value > 0:
            return _Timed(result, found.value, (found.method, hardware), _spread(found))
    return _Timed(result, None, ("", hardware))


def _spread(time: Measurement) -> float:
    """Rounds that all waited for a core can agree with each other, and be far off."""
    if 2 * sum(sample.disturbed for sample in time.samples) > len(time.samples):
        return math.inf
    return time.spread if units.known(time.spread) else 0.0


def _on_device(device: str, rows: list[_Timed]) -> Speedups:
    graphs = []
    for row in rows:
        case = row.result.case
        params = {k: v for k, v in case.params.items() if k not in ("fuser", "device")}
        # Through JSON, so that the order of the parameters does not split a graph in two.
        graphs.append(replace(case, id="", params=json.loads(json.dumps(params, sort_keys=True))))
    names = case_names(graphs)
    fusers: dict[str, dict[str, _Timed]] = defaultdict(dict)
    for graph, row in zip(graphs, rows, strict=True):
        fusers[str(row.result.case.params["fuser"])][names[graph.id]] = row
    unfused = fusers.pop(BASELINE, {})
    return Speedups(
        device,
        {graph: unfused[graph].seconds if graph in unfused else None for graph in names.values()},
        {
            fuser: {graph: _speedup(unfused.get(graph), row) for graph, row in found.items()}
            for fuser, found in fusers.items()
        },
    )


def _speedup(baseline: _Timed | None, row: _Timed) -> Speedup:
    ratio = noise = None
    if baseline and baseline.seconds and row.seconds and baseline.conditions == row.conditions:
        ratio = baseline.seconds / row.seconds
        noise = max(_DRIFT, 1 + _SPREADS * math.hypot(baseline.spread, row.spread))
    return Speedup(row.result.status, row.result.details.get("fused"), ratio, noise)


def _column(found: Speedups, fuser: str) -> list[str]:
    cells = [_cell(found.fusers[fuser].get(graph)) for graph in found.baselines]
    return [*cells, _times(found.mean(fuser), found.noise_of_mean(fuser))]


def _cell(found: Speedup | None) -> str:
    if found is None:
        return units.ABSENT
    if found.status != "ok":
        return found.status
    shown = _times(found.speedup, found.noise) if found.speedup else "no baseline"
    return f"(not fused) {shown}" if found.fused is False else shown


def _times(speedup: float | None, noise: float | None) -> str:
    if not speedup or not noise:
        return units.ABSENT
    # Two decimals would show a fuser that is 300 times slower as zero.
    digits = f"{speedup:,.2f}" if speedup >= 0.1 else f"{speedup:#.2g}"
    return f"~{digits}×" if 1 / noise <= speedup <= noise else f"{digits}×"


def _coverage(found: Speedups, fuser: str) -> str:
    covered = found.covered(fuser)
    graphs = units.counted(len(found.baselines), "graph")
    note = f"The mean of {one_line(fuser)} covers {len(covered):,} of {graphs}"
    if unfused := sum(found.fusers[fuser][graph].fused is False for graph in covered):
        note += f", {unfused:,} of them not fused"
    if left_out := [graph for graph in found.baselines if graph not in covered]:
        note += f"; it leaves out {listed(left_out)}"
    return f"{note}."
