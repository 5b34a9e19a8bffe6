"""What each fuser gained on each graph, over running the graph unfused."""

import json
from collections import defaultdict
from dataclasses import dataclass, replace
from statistics import geometric_mean

from benchgate.records.metric import TIME
from benchgate.records.result import Result, Status
from benchgate.records.run import Run
from benchgate.reports import units
from benchgate.reports.tables import Table
from benchgate.reports.text import case_names, listed, one_line

BASELINE = "no_fuser"


@dataclass(frozen=True)
class Speedup:
    status: Status
    fused: bool | None
    """None where the result does not say."""
    speedup: float | None
    """The unfused time over this one; None unless both were measured, and measured alike."""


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


@dataclass(frozen=True)
class _Timed:
    result: Result
    seconds: float | None
    conditions: tuple[str, str]
    """The method and the hardware."""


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
            tuple(_coverage(found, fuser) for fuser in found.fusers if found.covered(fuser)),
        )
        for found in speedups(target)
    ]


def _timed(result: Result, hardware: str) -> _Timed:
    for found in result.measurements if result.status == "ok" else ():
        if found.metric.name == TIME.name and units.known(found.value) and found.value > 0:
            return _Timed(result, found.value, (found.method, hardware))
    return _Timed(result, None, ("", hardware))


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
    ratio = None
    if baseline and baseline.seconds and row.seconds and baseline.conditions == row.conditions:
        ratio = baseline.seconds / row.seconds
    return Speedup(row.result.status, row.result.details.get("fused"), ratio)


def _column(found: Speedups, fuser: str) -> list[str]:
    cells = [_cell(found.fusers[fuser].get(graph)) for graph in found.baselines]
    return [*cells, _times(found.mean(fuser))]


def _cell(found: Speedup | None) -> str:
    if found is None:
        return units.ABSENT
    if found.status != "ok":
        return found.status
    shown = _times(found.speedup) if found.speedup else "no baseline"
    return f"(not fused) {shown}" if found.fused is False else shown


def _times(speedup: float | None) -> str:
    return f"{speedup:,.2f}×" if speedup else units.ABSENT


def _coverage(found: Speedups, fuser: str) -> str:
    covered = found.covered(fuser)
    graphs = units.counted(len(found.baselines), "graph")
    note = f"The mean of {one_line(fuser)} covers {len(covered):,} of {graphs}"
    if unfused := sum(found.fusers[fuser][graph].fused is False for graph in covered):
        note += f", {unfused:,} of them not fused"
    if left_out := [graph for graph in found.baselines if graph not in covered]:
        note += f"; it leaves out {listed(left_out)}"
    return f"{note}."
