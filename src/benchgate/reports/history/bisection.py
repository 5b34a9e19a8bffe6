"""A bisection, for the terminal and as JSON."""

from typing import Any

from rich.console import Console
from rich.text import Text

from benchgate.analysis.bisection import Bisection, Probe
from benchgate.records.comparison import Comparison
from benchgate.reports import units
from benchgate.reports.json import explanation_json
from benchgate.reports.terminal import print_explanation
from benchgate.reports.text import one_line

_STYLES = {"slow": "red", "fast": "green", "unclear": "yellow", "skipped": "dim"}


def print_probe(console: Console, probe: Probe) -> None:
    measured = probe.comparison if probe.standing != "skipped" else None
    line = Text(f"{probe.head[:12]} against {probe.base[:12]}  ")
    line.append(f"{probe.standing:<9}", _STYLES[probe.standing])
    line.append(_size(measured) if measured else one_line(probe.reason))
    console.print(line, soft_wrap=True)


def print_bisection(console: Console, found: Bisection) -> None:
    what = f"{found.whole.case.label} {found.whole.metric.name}"
    if step := found.step:
        levels = units.levels(step.base, step.head, step.ratio, step.metric)
        headline = Text(one_line(f"First slow commit: {found.commit} {found.subject}"), "bold red")
        lines = [f"{what}: {levels}, {_size(step)} against its parent"]
    else:
        headline = Text(one_line(f"Cannot tell for {what}: {found.reason}."), "bold yellow")
        lines = list(found.candidates)
    console.print()
    console.print(headline, soft_wrap=True)
    for line in (*lines, *found.notes):
        console.print(Text(f"  {one_line(line)}"), soft_wrap=True)
    if found.explanation:
        print_explanation(console, found.explanation, found.whole.case.label)


def bisection_json(found: Bisection) -> dict[str, Any]:
    case = found.whole.case
    return {
        "id": case.id,
        "name": case.name,
        "params": case.params,
        "metric": found.whole.metric.name,
        "commit": found.commit,
        **_ratios(found.step),
        "candidates": found.candidates,
        "reason": found.reason,
        "notes": found.notes,
        "explanations": [explanation_json(found.explanation)] if found.explanation else [],
        "probes": [
            {"base": p.base, "head": p.head, "standing": p.standing, "reason": p.reason}
            | _ratios(p.comparison)
            for p in found.probes
        ],
    }


def _size(comparison: Comparison) -> str:
    return f"{units.ratio(comparison.ratio)} ({units.interval(comparison.low, comparison.high)})"


def _ratios(comparison: Comparison | None) -> dict[str, float | None]:
    values = {name: getattr(comparison, name, None) for name in ("ratio", "low", "high")}
    return {name: value if units.known(value) else None for name, value in values.items()}
