"""Reports in GitHub's Markdown, with what matters most at the top."""

from collections.abc import Iterable, Sequence

from benchgate.analysis.acceptance import is_of_a_change, proposals
from benchgate.records.acceptance import ACCEPTED_FILE
from benchgate.records.comparison import Comparison
from benchgate.records.result import Result
from benchgate.records.run import Run
from benchgate.reports import summary
from benchgate.reports.commands import PLACEHOLDER_REASON, accept_command, export_command
from benchgate.reports.environment import environment_facts
from benchgate.reports.grid import WORD_COLUMNS
from benchgate.reports.lines import Lines, explained_lines, files_url
from benchgate.reports.markup import (
    Section,
    block,
    code,
    code_cell,
    command,
    document,
    prose,
    table_head,
    table_row,
)
from benchgate.reports.speedups import speedup_tables
from benchgate.reports.tables import (
    Table,
    checks_table,
    comparison_cells,
    comparison_notes,
    explanation_tables,
    metric_suffix,
    other_metrics,
    result_columns,
    verdict_word,
)
from benchgate.reports.text import case_names, listed
from benchgate.suite.accepted_file import entries_text

_STEP_SUMMARY_BYTES = 1024 * 1024
"""The limit of a step's summary in GitHub Actions, which discards a larger one whole."""
_MOST_ENTRIES = 50
_SIGNS = {"good": "✅", "unsure": "⚠️", "bad": "❌"}
_COMPARISON_TITLES = ("Case", "Base", "Head", "Head / base", "95% interval", "Verdict")

Named = tuple[str, Comparison]


def run_markdown(
    run: Run, limit: int | None = _STEP_SUMMARY_BYTES, site: str | None = None, stored: bool = True
) -> str:
    """Return a run's report. Past ``limit`` bytes, the least important rows are dropped.

    Lines link into ``site``, the repository's address, or by default into head's remote.
    Unless the run is ``stored`` where its readers can reach it, no command refers to it.
    """
    targets, files = summary.by_target(run), files_url(run, site)
    names = summary.names_in(run)
    results: list[tuple[str, Result]] = []
    comparisons: list[Named] = []
    profiles: list[Section] = []
    unjudged: list[tuple[str, Result]] = []
    checks: list[Section] = []
    tables: list[Section] = []
    for target, part in targets.items():
        where = f" on {target}" if len(targets) > 1 else ""
        results += [(names[r.case.id] + where, r) for r in part.results]
        comparisons += [(names[c.case.id] + where, c) for c in part.comparisons]
        unjudged += [(names[r.case.id] + where, r) for r in summary.unjudged_failures(part)]
        for explanation in part.explanations:
            name = code(names.get(explanation.case_id, explanation.case_id) + where)
            profiles += [_lines(name, each) for each in explained_lines(explanation, files)]
            for table in explanation_tables(explanation):
                profiles.append(_table(f"{table.title} of {name}", table))
        if part.checks:
            table = checks_table(part.checks)
            checks.append(_table(prose(table.title + where), table))
        own = other_metrics(part.results, names) if run.info.mode == "run" else []
        for table in [*speedup_tables(part), *own]:
            tables.append(_table(prose(table.title + where), table))
    placed = [
        f"- Target {code(target)}: {prose(summary.placement(part))}"
        for target, part in targets.items()
        if summary.is_distributed(run)
    ]
    if run.info.mode == "pr":
        verdicts, *rest = _comparison_sections(
            comparisons, run.warnings, [*profiles, _how_to_accept(run, stored)]
        )
        worst = [verdicts, _unmeasured("Failed", unjudged)]
        rest += tables
    else:
        failed, warnings, *rest = _result_sections(results, run.warnings)
        worst, rest = [failed], [warnings, *tables, *rest]
    sections = [Section("", placed), *worst, *checks, *rest]
    facts = [table_row(prose(name), code_cell(value)) for name, value in environment_facts(run)]
    environment = Section(table_head("What", "Value", numbers=range(0)), facts)
    heading = (
        f"{_heading(summary.run_outcome(run))}\n\n"
        f"benchgate suite {code(run.info.suite)}, run {code(run.info.id)}"
    )
    whole = export_command(run.info.id, run.info.store, "markdown", "md") if stored else ""
    return document(heading, [*sections, environment.folded("Environment")], limit, whole)


def export(run: Run) -> str:
    return run_markdown(run, limit=None)


def comparisons_markdown(comparisons: Sequence[Comparison], warnings: Iterable[str]) -> str:
    names = case_names(comparison.case for comparison in comparisons)
    named = [(names[comparison.case.id], comparison) for comparison in comparisons]
    heading = _heading(summary.comparisons_outcome(comparisons))
    sections = _comparison_sections(named, warnings, [])
    return document(heading, sections, _STEP_SUMMARY_BYTES, "")


def _heading(outcome: summary.Outcome) -> str:
    named = f"\n\nNot compared: {code(outcome.uncompared)}" if outcome.uncompared else ""
    named += "".join(f"\n\n**Accepted:** {prose(line)}" for line in outcome.accepted)
    return f"## {_SIGNS[outcome.tone]} {outcome.headline}: {outcome.counts}{named}"


def _comparison_sections(
    named: Sequence[Named], warnings: Iterable[str], profiles: Sequence[Section]
) -> list[Section]:
    ordered = sorted(named, key=lambda row: summary.severity(row[1]))

    def gated(*verdicts: str) -> list[Named]:
        return [(n, c) for n, c in ordered if c.gated and c.verdict in verdicts and not c.escaped]

    commands = summary.distinct(c.reproduce for _, c in gated("regressed"))
    unchanged = gated("unchanged")
    reported = [(name, c) for name, c in ordered if not c.gated and not summary.is_unmoved_count(c)]
    return [
        _reasoned("", gated("regressed", "failed")),
        _reasoned(
            "### Not compared\n\nBase has these, and a change in them would not be seen.\n\n",
            [(name, c) for name, c in ordered if c.gated and c.escaped],
        ),
        _warnings(warnings, ((name, w) for name, c in ordered for w in c.warnings)),
        *profiles,
        Section("### Reproduce\n", [f"- {command(line)}" for line in commands]),
        _reasoned(
            "### Inconclusive\n\nA change past the threshold was neither shown nor ruled out.\n\n",
            gated("inconclusive"),
        ),
        _reasoned("### Other verdicts\n\n", gated("removed", "improved", "new", "skipped")),
        _plain(unchanged).folded(f"{len(unchanged):,} unchanged"),
        _plain(reported).folded(f"{len(reported):,} reported, not gated"),
    ]


def _how_to_accept(run: Run, stored: bool) -> Section:
    entries = [entry for _, entry in proposals(run, PLACEHOLDER_REASON)]
    if not entries or not is_of_a_change(entries[0]):
        return Section("", [])
    ways = [f"Add this to `{ACCEPTED_FILE}`, in the repository's top folder, with your reason:"]
    ways.append(block(entries_text(entries[:_MOST_ENTRIES]), "yaml"))
    if entries[_MOST_ENTRIES:]:
        ways.append(f"These are the first {_MOST_ENTRIES} of {len(entries):,}.")
    if stored:
        ways.append(f"Or have it written: {command(accept_command(run.info.id, run.info.store))}")
    return Section("", ["\n\n".join(ways)]).folded("If the change is worth it")


def _reasoned(title: str, rows: Sequence[Named]) -> Section:
    head = table_head(*_COMPARISON_TITLES, "Reason", numbers=range(1, 5))
    lines = [table_row(*_cells(name, c), prose(c.reason)) for name, c in rows]
    return Section(title + head, lines, _notes(rows))


def _plain(rows: Sequence[Named]) -> Section:
    head = table_head(*_COMPARISON_TITLES, numbers=range(1, 5))
    return Section(head, [table_row(*_cells(name, c)) for name, c in rows], _notes(rows))


def _notes(rows: Sequence[Named]) -> str:
    return "".join(f"\n\n{prose(note)}" for note in comparison_notes(c for _, c in rows))


def _cells(name: str, c: Comparison) -> list[str]:
    word = verdict_word(c)
    return [
        f"{code_cell(name)} {prose(metric_suffix(c.metric.name))}".strip(),
        *map(prose, comparison_cells(c).values()),
        f"**{word}**" if c.gated and word in ("regressed", "failed") else word,
    ]


def _lines(name: str, lines: Lines) -> Section:
    title = f"### Lines of {name} {prose(metric_suffix(lines.metric.name) + ' ' + lines.added)}\n"
    if not lines.rows:
        return Section(title, [lines.rest])
    rows = [
        table_row(
            prose(row.added),
            (f"[{code_cell(row.place)}]({row.url})" if row.url else code_cell(row.place))
            + f" {prose(row.remark)}",
            *(code_cell(text) if text else "" for text in (row.source, row.within)),
        )
        for row in lines.rows
    ]
    head = table_head("Added", "Line", "Source", "From", numbers=range(1))
    return Section(f"{title}\n{head}", rows, lines.rest and f"\n\n{lines.rest}")


def _table(title: str, table: Table, word_columns: Sequence[str] = WORD_COLUMNS) -> Section:
    notes = [f"{prose(note)}\n" for note in table.notes]
    if not table.names:
        return Section(f"### {title}\n", notes)
    titles = [table.heading, *table.columns]
    numbers = range(1, sum(each not in word_columns for each in titles))
    head = table_head(*map(prose, titles), numbers=numbers)
    rows = [
        table_row(code_cell(name), *map(prose, cells))
        for name, *cells in zip(table.names, *table.columns.values(), strict=True)
    ]
    return Section("\n".join([f"### {title}\n", *notes, head]), rows)


def _result_sections(named: Sequence[tuple[str, Result]], warnings: Iterable[str]) -> list[Section]:
    measured = [(name, result) for name, result in named if result.status == "ok"]
    columns = result_columns([result for _, result in measured])
    results = Table("Results", "Case", [name for name, _ in measured], columns)
    return [
        _unmeasured("Failed", [(name, r) for name, r in named if summary.is_broken(r)]),
        _warnings(warnings, ((name, w) for name, r in named for w in r.warnings)),
        _table(results.title, results, word_columns=()),
        _unmeasured("Skipped", [(name, r) for name, r in named if r.status == "skipped"]),
    ]


def _unmeasured(title: str, named: Sequence[tuple[str, Result]]) -> Section:
    head = table_head("Case", "Status", "Reason", "Token", numbers=range(0))
    rows = [
        table_row(
            code_cell(name),
            r.status,
            prose(r.reason),
            "" if summary.is_lost_shard(r) else code_cell(r.case.token),
        )
        for name, r in named
    ]
    return Section(f"### {title}\n\n{head}", rows)


def _warnings(general: Iterable[str], of_cases: Iterable[tuple[str, str]]) -> Section:
    shared = summary.shared_warnings(of_cases)
    lines = list(map(prose, general))
    lines += [f"{listed([*map(code, names)])}: {prose(text)}" for text, names in shared.items()]
    return Section("### Warnings\n", [f"- {line}" for line in summary.distinct(lines)])
