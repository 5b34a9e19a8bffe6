"""Reports for the terminal. Everything is printed as ``Text``, which rich does not parse."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.text import Text

from benchgate.records.comparison import CaseNoise, Comparison, Explanation
from benchgate.records.metric import BANDWIDTH, CALL_COUNTS, FLOPS, ITEM_RATE
from benchgate.records.result import Result
from benchgate.records.run import Run
from benchgate.reports import summary, units
from benchgate.reports.grid import grids, print_lines, wrapped
from benchgate.reports.lines import explained_lines
from benchgate.reports.speedups import speedup_tables
from benchgate.reports.tables import (
    Table,
    checks_table,
    comparisons_table,
    explanation_tables,
    metric_suffix,
    other_metrics,
    result_columns,
    verdict_word,
)
from benchgate.reports.text import case_names, listed, one_line, shortened, visible

_STYLES = {
    "regressed": "bold red",
    "failed": "bold red",
    "timeout": "bold red",
    "bad": "bold red",
    "inconclusive": "yellow",
    "removed": "yellow",
    "accepted": "yellow",
    "unsure": "bold yellow",
    "improved": "green",
    "good": "bold green",
    "new": "cyan",
    "skipped": "dim",
    "REGRESSION": "bold red",
    "MISSING RESULT": "bold red",
    "WIN": "bold yellow",
}
_REASON_LIMIT = 2000
_NAMED = 10
_MOST_FAILURES = 50
# Changes in these get no line of their own: they follow from the time.
_RATES = (FLOPS, BANDWIDTH, ITEM_RATE)


def print_run(console: Console, run: Run) -> None:
    """Print a run or a comparison, target by target."""
    for target, part in summary.by_target(run).items():
        if summary.is_distributed(run):
            _print_wrapped(console, f"Target {target}: {summary.placement(part)}", "bold underline")
        if run.info.mode == "pr":
            _print_verdicts(console, part.comparisons)
            _print_unmeasured(console, summary.unjudged_failures(part))
        else:
            _print_results(console, part.results)
        for table in [*speedup_tables(part), checks_table(part.checks)]:
            if table.names:
                _print_titled(console, table.title, table)
        if summary.is_distributed(run):
            console.print()
    _print_warnings(console, run.warnings)
    _print_outcome(console, summary.run_outcome(run))


def print_comparisons(
    console: Console, comparisons: Sequence[Comparison], warnings: Iterable[str]
) -> None:
    _print_verdicts(console, comparisons)
    _print_warnings(console, warnings)
    _print_outcome(console, summary.comparisons_outcome(comparisons))


def print_explanations(console: Console, run: Run) -> None:
    names = case_names(comparison.case for comparison in run.comparisons)
    for target, part in summary.by_target(run).items():
        where = f" on {target}" if summary.is_distributed(run) else ""
        for explanation in part.explanations:
            name = names.get(explanation.case_id, explanation.case_id)
            print_explanation(console, explanation, name + where)


def print_explanation(console: Console, explanation: Explanation, name: str) -> None:
    for lines in explained_lines(explanation):
        console.print()
        title = f"Lines of {name}{metric_suffix(lines.metric.name)}: {lines.added}"
        _print_wrapped(console, title, "bold")
        width = max((len(row.added) for row in lines.rows), default=0)
        for row in lines.rows:
            heading = Text(f"  {row.added:>{width}}  {row.place}{row.remark}")
            heading.append(row.within and f"; from {row.within}", "dim")
            source = [Text(" " * (width + 6) + row.source, "cyan")] if row.source else []
            print_lines(console, heading, *source)
        if lines.rest:
            _print_wrapped(console, lines.rest, "dim")
    for table in explanation_tables(explanation):
        _print_titled(console, f"{table.title} of {name}", table)


def print_failures(console: Console, failed: Sequence[Result], rerun: str) -> None:
    console.print()
    console.print(Text("Failed:", _STYLES["failed"]))
    for result in failed[:_MOST_FAILURES]:
        print_lines(console, Text(one_line(f"{result.case.id}  {result.case.token}")))
        if command := result.details.get("command"):
            print_lines(console, Text(f"  {visible(str(command))}", "dim"))
    if more := len(failed[_MOST_FAILURES:]):
        print_lines(console, Text(f"and {more:,} more"))
    console.print(Text(f"To run {'them' if len(failed) > 1 else 'it'} again:", "bold"))
    print_lines(console, Text(visible(rerun)))


def print_noise(console: Console, rows: Sequence[CaseNoise], sources: Sequence[str]) -> None:
    names = case_names(row.case for row in rows)
    labels = [names[row.case.id] + metric_suffix(row.metric.name) for row in rows]
    columns = {
        "value": [units.amount(row.value, row.metric) for row in rows],
        "noise": [units.percent(row.noise) for row in rows],
        "detectable": [units.percent(row.detectable) for row in rows],
        "verdict": [str(row.verdict) for row in rows],
    }
    _print_table(console, Table("", "case", labels, columns))
    named = zip(labels, rows, strict=True)
    _print_reasons(
        console, [(r.verdict, n, r.reason, "") for n, r in named if r.verdict != "unchanged"]
    )
    legend = (
        "The code was compared with itself, so regressed or improved is a false alarm.\n"
        "noise: the standard deviation of a round's ratio\n"
        "detectable: the smallest slowdown that `benchgate pr` can detect here\n"
    )
    console.print(Text(legend, "dim"))
    heading = "What adds noise on this machine:" if sources else "Found no known source of noise."
    console.print(Text(heading, "bold"))
    for source in sources:
        _print_wrapped(console, f"- {source}")


def _print_verdicts(console: Console, comparisons: Sequence[Comparison]) -> None:
    names = case_names(comparison.case for comparison in comparisons)

    def name(comparison: Comparison) -> str:
        return names[comparison.case.id] + metric_suffix(comparison.metric.name)

    def command(c: Comparison) -> str:
        return f"reproduce: {c.reproduce}" if c.fails_gate and c.reproduce else ""

    gated = summary.worst_first(comparisons, gated=True)
    _print_table(console, comparisons_table(gated, names))
    _print_reasons(
        console,
        [
            (verdict_word(c), name(c), c.reason, command(c))
            for c in gated
            if c.verdict != "unchanged"
        ],
    )
    varying: dict[str, None] = {}
    for c in summary.worst_first(comparisons, gated=False):
        is_count = c.metric in CALL_COUNTS.values()
        if is_count and None in (c.base, c.head):
            varying[names[c.case.id]] = None
        elif is_count or (c.verdict in ("regressed", "improved") and c.metric not in _RATES):
            levels = units.levels(c.base, c.head, c.ratio, c.metric)
            ratio = f" ({units.ratio(c.ratio, c.metric.exact)})" if c.ratio else ""
            _print_wrapped(console, f"not gated: {name(c)} {levels}{ratio}", "dim")
    if varying:
        _print_wrapped(console, f"counts vary, or could not be taken: {listed([*varying])}", "dim")
    _print_case_warnings(console, [(names[c.case.id], w) for c in comparisons for w in c.warnings])


def _print_results(console: Console, results: Sequence[Result]) -> None:
    names = case_names(result.case for result in results)
    measured = [result for result in results if result.status == "ok"]
    own = Table("", "case", [names[r.case.id] for r in measured], result_columns(measured))
    for table in [own, *other_metrics(measured, names)]:
        _print_table(console, table)
    _print_unmeasured(console, results)
    _print_case_warnings(console, [(names[r.case.id], w) for r in results for w in r.warnings])


def _print_unmeasured(console: Console, results: Sequence[Result]) -> None:
    names = case_names(result.case for result in results)

    def token(result: Result) -> str:
        runnable = summary.is_broken(result) and not summary.is_lost_shard(result)
        return f"token: {result.case.token}" if runnable else ""

    # Failures come last, where they are still on the screen.
    ordered = sorted((r for r in results if r.status != "ok"), key=summary.is_broken)
    _print_reasons(console, [(r.status, names[r.case.id], r.reason, token(r)) for r in ordered])


def _print_titled(console: Console, title: str, table: Table) -> None:
    console.print()
    _print_wrapped(console, title, "bold")
    for note in table.notes:
        _print_wrapped(console, note)
    for grid in grids(table, console.width, _STYLES):
        print_lines(console, *grid)


def _print_table(console: Console, table: Table) -> None:
    for grid in grids(table, console.width, _STYLES):
        print_lines(console, *grid)
        console.print()
    for note in table.notes:
        _print_wrapped(console, note, "dim")
        console.print()


def _print_reasons(console: Console, rows: Iterable[tuple[str, str, str, str]]) -> None:
    """Print rows of a status, a name, a reason and a line to copy, grouped by status and reason."""
    groups: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
    for word, name, reason, line in rows:
        groups[word, reason].append((name, line))
    lines = []
    for (word, reason), cases in groups.items():
        count = f" {len(cases):,} cases:" if len(cases) > 1 else ""
        names = listed([name for name, _ in cases], _NAMED)
        heading = Text("\n".join(wrapped(f"{word}{count} {names}", console.width)), "bold")
        heading.stylize(_STYLES.get(word, ""), 0, len(word))
        shown = shortened(textwrap.dedent(visible(reason)).strip(), _REASON_LIMIT)
        body = ["\n".join(wrapped(line, console.width, "  ")) for line in shown.splitlines()]
        body += [f"  {one_line(line)}" for line in summary.distinct(c[1] for c in cases[:_NAMED])]
        lines += [heading, *map(Text, body)]
    print_lines(console, *lines)


def _print_wrapped(console: Console, text: str, style: str = "") -> None:
    print_lines(console, Text("\n".join(wrapped(one_line(text), console.width)), style))


def _print_warnings(console: Console, warnings: Iterable[str]) -> None:
    for warning in summary.distinct(warnings):
        line = Text("\n".join(wrapped(f"warning: {one_line(warning)}", console.width)))
        line.stylize("yellow", 0, len("warning:"))
        print_lines(console, line)


def _print_case_warnings(console: Console, named: Iterable[tuple[str, str]]) -> None:
    groups = summary.shared_warnings(named)
    _print_warnings(console, [f"{listed(names)}: {warning}" for warning, names in groups.items()])


def _print_outcome(console: Console, outcome: summary.Outcome) -> None:
    for line in outcome.accepted:
        _print_wrapped(console, f"Accepted: {line}", "yellow")
    if outcome.uncompared:
        _print_wrapped(console, f"Not compared: {outcome.uncompared}", "yellow")
    print_lines(console, Text(f"{outcome.headline}: {outcome.counts}", _STYLES[outcome.tone]))
