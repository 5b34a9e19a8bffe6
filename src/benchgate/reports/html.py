"""A run as one page, which loads nothing and runs no script."""

from collections import defaultdict
from dataclasses import dataclass

from benchgate.records.comparison import Comparison, Explanation
from benchgate.records.result import Measurement, Result, Side
from benchgate.records.run import Run
from benchgate.reports import summary
from benchgate.reports.columns import result_columns
from benchgate.reports.environment import environment_facts
from benchgate.reports.pages import render_page
from benchgate.reports.plots import RatioAxis
from benchgate.reports.rounds import Rounds, rounds_of
from benchgate.reports.text import case_names


@dataclass(frozen=True)
class _Compared:
    comparison: Comparison
    rounds: Rounds | None
    explanation: Explanation | None


@dataclass(frozen=True)
class _Measured:
    result: Result
    cells: list[str]
    rounds: list[Rounds | None]
    """One for each of the result's measurements."""


def run_html(run: Run) -> str:
    view = _comparison_view if run.info.mode == "pr" else _result_view
    names = case_names([*(r.case for r in run.results), *(c.case for c in run.comparisons)])
    of_results = [f"{names[r.case.id]}: {w}" for r in run.results for w in r.warnings]
    of_comparisons = [f"{names[c.case.id]}: {w}" for c in run.comparisons for w in c.warnings]
    return render_page(
        f"{run.info.mode}.html.jinja",
        info=run.info,
        outcome=summary.run_outcome(run),
        names=names,
        targets={target: view(part) for target, part in summary.by_target(run).items()},
        warnings=summary.distinct([*run.warnings, *of_comparisons, *of_results]),
        facts=environment_facts(run),
    )


def _comparison_view(run: Run) -> dict[str, object]:
    sides: dict[tuple[str, str], dict[Side, Measurement]] = defaultdict(dict)
    for result in run.results:
        for measurement in result.measurements:
            sides[result.case.id, measurement.metric.name][result.side] = measurement
    explanations = {explanation.case_id: explanation for explanation in run.explanations}
    gated = summary.worst_first(run.comparisons, gated=True)
    return {
        "axis": RatioAxis.covering(gated),
        # A case's explanation goes with its worst verdict only.
        "gated": [
            _Compared(
                c, rounds_of(sides[c.case.id, c.metric.name]), explanations.pop(c.case.id, None)
            )
            for c in gated
        ],
        "reported": summary.worst_first(run.comparisons, gated=False),
        "broken": [result for result in run.results if summary.is_broken(result)],
    }


def _result_view(run: Run) -> dict[str, object]:
    measured = [result for result in run.results if result.status == "ok"]
    columns = result_columns(measured)
    return {
        "titles": list(columns),
        "measured": [
            _Measured(result, cells, [rounds_of({result.side: m}) for m in result.measurements])
            for result, *cells in zip(measured, *columns.values(), strict=True)
        ],
        "broken": [result for result in run.results if summary.is_broken(result)],
        "skipped": [result for result in run.results if result.status == "skipped"],
    }
