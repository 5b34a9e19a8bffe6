"""Reports for the terminal. Everything is printed as ``Text``, which rich does not parse."""

import textwrap
from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from benchgate.records.case import Case
from benchgate.records.comparison import Comparison
from benchgate.records.noise import CaseNoise
from benchgate.records.result import Result
from benchgate.records.run import Run
from benchgate.reports import summary, units
from benchgate.reports.columns import metric_suffix, result_columns
from benchgate.reports.text import case_names, one_line, shortened, visible

_STYLES = {
    "regressed": "bold red",
    "failed": "bold red",
    "timeout": "bold red",
    "bad": "bold red",
    "inconclusive": "yellow",
    "removed": "yellow",
    "unsure": "bold yellow",
    "improved": "green",
    "good": "bold green",
    "new": "cyan",
    "skipped": "dim",
}
_NAME_WIDTH = 20
_GAP = 2
_REASON_LIMIT = 2000

Columns = dict[str, list[str]]


def print_cases(console: Console, cases: Iterable[Case]) -> None:
    for case in cases:
        _print_unwrapped(console, Text.assemble((case.id, "dim"), "  ", one_line(case.token)))


def print_results(console: Console, run: Run) -> None:
    targets = summary.by_target(run)
    for target, part in targets.items():
        if len(targets) > 1:
            console.print(Text(f"Target {one_line(target)}", "bold underline"))
        _print_target(console, part.results)
    _print_warnings(console, run.warnings)
    _print_outcome(console, summary.results_outcome(run.results))


def print_comparisons(
    console: Console, comparisons: Sequence[Comparison], warnings: Iterable[str]
) -> None:
    names = case_names(comparison.case for comparison in comparisons)

    def name(comparison: Comparison) -> str:
        return names[comparison.case.id] + metric_suffix(comparison.metric.name)

    gated = summary.worst_first(comparisons, gated=True)
    columns = {
        "base": [units.quantity(c.base, c.metric.unit) for c in gated],
        "head": [units.quantity(c.head, c.metric.unit) for c in gated],
        "ratio": [units.ratio(c.ratio) for c in gated],
        "95% interval": [units.interval(c.low, c.high) for c in gated],
        "verdict": [str(c.verdict) for c in gated],
    }
    _print_table(console, "case", [name(c) for c in gated], columns)
    for comparison in gated:
        if comparison.verdict != "unchanged":
            _print_reason(console, comparison.verdict, name(comparison), comparison.reason)
        if comparison.verdict == "regressed" and comparison.reproduce:
            _print_unwrapped(console, Text(f"  reproduce: {one_line(comparison.reproduce)}"))
    # A rate is the time over again, so it moves whenever the time does.
    for c in summary.worst_first(comparisons, gated=False):
        if c.verdict in ("regressed", "improved") and not c.metric.unit.endswith("/s"):
            base, head = (units.quantity(value, c.metric.unit) for value in (c.base, c.head))
            line = f"not gated: {name(c)} {base} → {head} ({units.ratio(c.ratio)})"
            console.print(Text(one_line(line), "dim"))
    own = [f"{names[c.case.id]}: {warning}" for c in comparisons for warning in c.warnings]
    _print_warnings(console, [*own, *warnings])
    _print_outcome(console, summary.comparisons_outcome(comparisons))


def print_explanations(console: Console, run: Run) -> None:
    names = case_names(comparison.case for comparison in run.comparisons)
    targets = summary.by_target(run)
    for target, part in targets.items():
        where = f" on {target}" if len(targets) > 1 else ""
        for explanation in part.explanations:
            name = names.get(explanation.case_id, explanation.case_id)
            console.print()
            console.print(Text(one_line(f"Profile of {name}{where}"), "bold"))
            if explanation.note:
                console.print(Text(visible(explanation.note)))
            changes = explanation.changes
            columns = {
                "base calls": [units.calls(change.base_calls) for change in changes],
                "head calls": [units.calls(change.head_calls) for change in changes],
                "base time": [units.quantity(change.base_seconds, "s") for change in changes],
                "head time": [units.quantity(change.head_seconds, "s") for change in changes],
            }
            operators = [shortened(one_line(change.name), 160) for change in changes]
            _print_table(console, "operator", operators, columns, spaced=False)


def print_noise(console: Console, rows: Sequence[CaseNoise], sources: Sequence[str]) -> None:
    names = case_names(row.case for row in rows)
    labels = [names[row.case.id] + metric_suffix(row.metric.name) for row in rows]
    columns = {
        "value": [units.quantity(row.value, row.metric.unit) for row in rows],
        "noise": [units.percent(row.noise) for row in rows],
        "detectable": [units.percent(row.detectable) for row in rows],
        "verdict": [str(row.verdict) for row in rows],
    }
    _print_table(console, "case", labels, columns)
    for label, row in zip(labels, rows, strict=True):
        if row.verdict != "unchanged":
            _print_reason(console, row.verdict, label, row.reason)
    legend = (
        "The code was compared with itself, so regressed or improved is a false alarm.\n"
        "noise: the standard deviation of a round's ratio\n"
        "detectable: the smallest slowdown that `benchgate pr` can detect here\n"
    )
    console.print(Text(legend, "dim"))
    heading = "What adds noise on this machine:" if sources else "Found no known source of noise."
    console.print(Text(heading, "bold"))
    for source in sources:
        console.print(Text(f"- {one_line(source)}"))


def _print_target(console: Console, results: Sequence[Result]) -> None:
    names = case_names(result.case for result in results)
    sided = any(result.side == "base" for result in results)

    def name(result: Result) -> str:
        return names[result.case.id] + (f" on {result.side}" if sided else "")

    measured = [result for result in results if result.status == "ok"]
    _print_table(console, "case", [name(r) for r in measured], result_columns(measured))
    # Failures come last, where they are still on the screen.
    for result in sorted((r for r in results if r.status != "ok"), key=summary.is_broken):
        _print_reason(console, result.status, name(result), result.reason)
        if summary.is_broken(result):
            _print_unwrapped(console, Text(f"  token: {one_line(result.case.token)}"))
    _print_warnings(console, [f"{name(r)}: {warning}" for r in results for warning in r.warnings])


def _print_table(
    console: Console, title: str, names: list[str], columns: Columns, *, spaced: bool = True
) -> None:
    """Names fold, and columns that do not fit go to a further table; no number is ever cut."""
    if not names:
        return
    room = console.width - min(_NAME_WIDTH, max(map(cell_len, [title, *names])))
    for group in _fitting_groups(columns, room):
        table = Table(box=None, pad_edge=False, padding=(0, _GAP, 0, 0), header_style="bold")
        table.add_column(Text(title), overflow="fold")
        for heading in group:
            justify_left = heading == "verdict"
            table.add_column(
                Text(heading), justify="left" if justify_left else "right", no_wrap=True
            )
        for name, *cells in zip(names, *group.values(), strict=True):
            if any(cells) or not group:
                styled = (Text(one_line(cell), _STYLES.get(cell, "")) for cell in cells)
                table.add_row(Text(name), *styled)
        console.print(table)
        if spaced:
            console.print()


def _fitting_groups(columns: Columns, room: int) -> list[Columns]:
    groups: list[Columns] = [{}]
    used = 0
    for heading, cells in columns.items():
        width = _GAP + max(map(cell_len, [heading, *cells]))
        if groups[-1] and used + width > room:
            groups.append({})
            used = 0
        groups[-1][heading] = cells
        used += width
    return groups


def _print_reason(console: Console, word: str, name: str, reason: str) -> None:
    console.print(Text.assemble((word, _STYLES.get(word, "")), " ", (name, "bold")))
    if reason:
        shown = shortened(textwrap.dedent(visible(reason)).strip(), _REASON_LIMIT)
        console.print(Padding(Text(shown, overflow="fold"), (0, 0, 0, 2), expand=False))


def _print_warnings(console: Console, warnings: Iterable[str]) -> None:
    for warning in summary.distinct(warnings):
        console.print(Text.assemble(("warning: ", "yellow"), one_line(warning)))


def _print_outcome(console: Console, outcome: summary.Outcome) -> None:
    _print_unwrapped(console, Text(str(outcome), _STYLES[outcome.tone]))


def _print_unwrapped(console: Console, line: Text) -> None:
    """For what gets copied or searched for, which a line break would spoil."""
    console.print(line, soft_wrap=True)
