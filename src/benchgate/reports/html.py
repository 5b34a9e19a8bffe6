"""A run as one page, which loads nothing and runs no script."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable

from benchgate.records.case import digest
from benchgate.records.result import Measurement, Result, Side
from benchgate.records.run import Run
from benchgate.reports import summary
from benchgate.reports.environment import environment_facts
from benchgate.reports.flame import flame_boxes, speedscope
from benchgate.reports.lines import explained_lines, files_url
from benchgate.reports.pages import render_page
from benchgate.reports.plots import RatioAxis, rounds_of, speedup_plot
from benchgate.reports.speedups import speedup_views
from benchgate.reports.tables import (
    Table,
    checks_table,
    comparison_cells,
    comparison_notes,
    comparisons_table,
    explanation_tables,
    other_metrics,
    result_columns,
)
from benchgate.reports.text import listed

_DETAILED_ROWS = 2000
"""How many of a target's rows get plots and details. At 2.5 kB each, more would stall browsers."""
_FLAME_GRAPHS = 20


def run_html(run: Run, stored: bool = True) -> str:
    """Return the page. Unless the run stays ``stored``, it has no command that needs the store."""
    view = _comparison_view if run.info.mode == "pr" else _result_view
    names = summary.names_in(run)
    warned = [(names[c.case.id], w) for c in run.comparisons for w in c.warnings]
    warned += [(names[r.case.id], w) for r in run.results for w in r.warnings]
    of_cases = [f"{listed(own)}: {text}" for text, own in summary.shared_warnings(warned).items()]
    return render_page(
        f"{run.info.mode}.html.jinja",
        info=run.info,
        stored=stored,
        outcome=summary.run_outcome(run),
        names=names,
        distributed=summary.is_distributed(run),
        targets={
            name: view(part, names) | _target_view(part) | {"anchor": digest(name)}
            for name, part in summary.by_target(run).items()
        },
        warnings=summary.distinct([*run.warnings, *of_cases]),
        facts=environment_facts(run),
    )


def _target_view(run: Run) -> dict[str, object]:
    return {
        "placement": summary.placement(run),
        "checks": [checks_table(run.checks)] if run.checks else [],
        "speedups": [(table, speedup_plot(found)) for table, found in speedup_views(run)],
        "broken": _by_reason(filter(summary.is_broken, run.results)),
    }


def _by_reason(results: Iterable[Result]) -> list[list[Result]]:
    """Group results by their reason, so that a traceback that many cases share is shown once."""
    # A lost shard has no token to list, so each stands alone.
    groups = summary.grouped(
        results, lambda r: (r.status, r.side, r.reason, summary.is_lost_shard(r) and r.case.id)
    )
    return list(groups.values())


def _explanations(run: Run) -> list[dict[str, object]]:
    files = files_url(run)
    return [
        {
            "id": each.case_id,
            "lines": [*explained_lines(each, files)],
            "tables": explanation_tables(each),
            "flame": flame_boxes(each.flame) if number < _FLAME_GRAPHS else [],
            "download": each.flame and b64encode(speedscope([("case", each.flame)]).encode()),
        }
        for number, each in enumerate(run.explanations[:_DETAILED_ROWS])
    ]


def _comparison_view(run: Run, names: dict[str, str]) -> dict[str, object]:
    sides: dict[tuple[str, str], dict[Side, Measurement]] = defaultdict(dict)
    for result in run.results:
        for measurement in result.measurements:
            sides[result.case.id, measurement.metric.name][result.side] = measurement
    gated = summary.worst_first(run.comparisons, gated=True)
    gated, rest = gated[:_DETAILED_ROWS], gated[_DETAILED_ROWS:]
    cells = [comparison_cells(c) for c in gated]
    return {
        "axis": RatioAxis.covering(gated),
        "gated": gated,
        "cells": cells,
        "rounds": [rounds_of(sides[c.case.id, c.metric.name]) for c in gated],
        "explanations": _explanations(run),
        "explained": {explanation.case_id for explanation in run.explanations},
        "notes": comparison_notes(gated),
        "widest": max((len(row[side]) for row in cells for side in ("base", "head")), default=0),
        "rest": comparisons_table(rest, names),
        "reported": comparisons_table(summary.worst_first(run.comparisons, gated=False), names),
    }


def _result_view(run: Run, names: dict[str, str]) -> dict[str, object]:
    measured = [result for result in run.results if result.status == "ok"]
    columns = result_columns(measured)
    rows = zip(measured[:_DETAILED_ROWS], *columns.values(), strict=False)
    return {
        "titles": list(columns),
        "measured": [
            (result, cells, [rounds_of({result.side: m}) for m in result.measurements])
            for result, *cells in rows
        ],
        "rest": Table(
            "",
            "case",
            [names[result.case.id] for result in measured[_DETAILED_ROWS:]],
            {title: cells[_DETAILED_ROWS:] for title, cells in columns.items()},
        ),
        "metrics": other_metrics(measured, names),
        "skipped": _by_reason(result for result in run.results if result.status == "skipped"),
    }
