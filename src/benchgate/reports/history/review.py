"""The review of a nightly run, as Markdown."""

from benchgate.history.records import Regression
from benchgate.history.review import Review
from benchgate.reports import units
from benchgate.reports.commands import accept_command
from benchgate.reports.history.series import (
    describe_regression,
    how_closed,
    next_steps,
    where_found,
)
from benchgate.reports.lines import line_row
from benchgate.reports.markup import code, command, prose
from benchgate.reports.text import on_target

_LISTED = 100
_NAMED = 3


def review_message(review: Review) -> str:
    """Return the lines that a night's flow run opens its message with, or "" if all is well."""
    lines = [describe_regression(found) for found in review.announced[:_NAMED]]
    if lines:
        lines[0] = f"{units.counted(len(review.announced), 'new regression')}: {lines[0]}"
    elif review.still_open:
        lines = [f"{units.counted(len(review.still_open), 'regression')} still open."]
    return "\n".join([*lines, *review.warnings[:1]])


def review_markdown(review: Review, store: str = "") -> str:
    count = units.counted(len(review.announced), "new regression")
    sections = {
        "Confirmed by a paired run": [
            f"{_described(found)}{_lines(found)}{_commands(found, store)}"
            for found in review.announced
        ],
        "Warnings": [prose(warning) for warning in review.warnings],
        "Closed": [f"{_described(found)}: {prose(how_closed(found))}" for found in review.closed],
        "Still open": [_described(found) for found in review.still_open],
    }
    lines = [f"# Night {review.run_id}: {count}"]
    for title, items in sections.items():
        if items:
            lines += ["", f"## {title}", "", *(f"- {item}" for item in items[:_LISTED])]
        if items[_LISTED:]:
            lines.append(f"- and {len(items) - _LISTED:,} more, which `benchgate history` lists")
    return "\n".join(lines) + "\n"


def _commands(found: Regression, store: str) -> str:
    steps = [(command if text == found.bisect else prose)(text) for text in next_steps(found)]
    accept = accept_command(found.paired_run_id, store, "--id", found.case_id)
    return "".join(f"\n  - {step}" for step in (*steps, f"If it is worth it: {command(accept)}"))


def _lines(found: Regression) -> str:
    rows = (line_row(line, found.metric) for line in found.lines)
    return "".join(
        f"\n  - {prose(r.added)} {code(r.place)} {prose(r.remark)}: {code(r.source)}" for r in rows
    )


def _described(found: Regression) -> str:
    levels = units.levels(found.before, found.after, found.ratio, found.metric)
    return (
        f"{code(found.label)} {prose(found.metric.name)}{on_target(found.target, code)}: "
        f"**{units.ratio(found.ratio)}** ({units.interval(found.low, found.high)}), "
        f"{prose(levels)}, {prose(where_found(found))}"
    )
