"""The review of a nightly run, as Markdown."""

from benchgate.history.records import Regression
from benchgate.history.review import Review
from benchgate.reports import units
from benchgate.reports.lines import line_row
from benchgate.reports.markup import code, command, prose

_LISTED = 100


def review_markdown(review: Review) -> str:
    count = units.counted(len(review.announced), "new regression")
    sections = {
        "Confirmed by a paired run": [
            f"{_described(found)}  \n  {command(found.bisect)}{_lines(found)}"
            for found in review.announced
        ],
        "Not settled tonight": [prose(warning) for warning in review.warnings],
        "Closed": [f"{_described(found)}: {found.closed}" for found in review.closed],
        "Still open": [_described(found) for found in review.still_open],
    }
    lines = [f"# Night {review.run_id}: {count}"]
    for title, items in sections.items():
        if items:
            lines += ["", f"## {title}", "", *(f"- {item}" for item in items[:_LISTED])]
        if items[_LISTED:]:
            lines.append(f"- and {len(items) - _LISTED:,} more, which `benchgate history` lists")
    return "\n".join(lines) + "\n"


def _lines(found: Regression) -> str:
    rows = (line_row(line, found.metric) for line in found.lines)
    return "".join(
        f"\n  - {r.added} {code(r.place)} {prose(r.remark)}: {code(r.source)}" for r in rows
    )


def _described(found: Regression) -> str:
    levels = units.levels(found.before, found.after, found.ratio, found.metric)
    return (
        f"{code(found.label)} {prose(found.metric.name)} on {code(found.target)}: "
        f"**{units.ratio(found.ratio)}** ({units.interval(found.low, found.high)}), "
        f"{prose(levels)}, in `{found.base[:12]}..{found.head[:12]}`"
    )
