"""The lines behind a metric's growth, in the words that every report uses."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from urllib.parse import quote

from benchgate.records.comparison import Attribution, Explanation, LineChange
from benchgate.records.metric import DEVICE_TIME, TIME, Metric
from benchgate.records.run import Run
from benchgate.reports import units
from benchgate.reports.text import one_line, shortened

_LINES_OF_LATER_METRICS = 2
_WITHIN_LIMIT = 120
_ALL_EXPLAINED = 0.05
_SITE = re.compile(r"https?://[\w.:/-]+", re.ASCII)


@dataclass(frozen=True)
class Row:
    added: str
    place: str
    url: str
    remark: str
    source: str
    within: str


@dataclass(frozen=True)
class Lines:
    metric: Metric
    added: str
    rows: list[Row]
    rest: str
    """A sentence on what the rows leave unexplained, if that is much."""


def explained_lines(explanation: Explanation, files_url: str = "") -> Iterator[Lines]:
    """Yield the lines of each metric: all for the first metric, and a few for each later one.

    A line's source is shown only the first time that it appears.
    """
    quoted: set[tuple[str, int]] = set()
    for number, whole in enumerate(explanation.attributions):
        lines = tuple(
            replace(line, source="") if (line.file, line.line) in quoted else line
            for line in whole.lines[: _LINES_OF_LATER_METRICS if number else None]
        )
        quoted |= {(line.file, line.line) for line in lines}
        shown = Attribution(whole.metric, whole.added, lines)
        rows = [line_row(line, whole.metric, files_url) for line in lines]
        yield Lines(whole.metric, _growth(whole.added, whole.metric), rows, _rest(shown))


def line_row(line: LineChange, metric: Metric, files_url: str = "") -> Row:
    in_checkout = files_url and line.line and not line.file.startswith("…")
    url = f"{files_url}/{quote(line.file, errors='replace')}#L{line.line}" if in_checkout else ""
    return Row(
        _growth(line.head - line.base, metric),
        one_line(f"{line.file}:{line.line}") if line.line else "(no line of the project)",
        url,
        one_line(line.function) and f" in {one_line(line.function)}" + ", changed" * line.changed,
        one_line(line.source),
        shortened(one_line(line.within), _WITHIN_LIMIT),
    )


def files_url(run: Run, site: str | None = None) -> str:
    """Return where head's files are on the web, or "". ``site`` is the repository's, if known."""
    head = next((s.environments["head"] for s in run.shards if "head" in s.environments), None)
    if not head or not (revision := head.revision) or revision.dirty:
        return ""
    if not site and {"GITHUB_SERVER_URL", "GITHUB_REPOSITORY"} <= head.ci.keys():
        site = f"{head.ci['GITHUB_SERVER_URL']}/{head.ci['GITHUB_REPOSITORY']}"
    elif not site and revision.host:
        site = f"https://{revision.host}/{revision.repository}"
    url = f"{site}/blob/{revision.commit}"
    return url if _SITE.fullmatch(url) else ""


def _growth(value: float, metric: Metric) -> str:
    if metric.exact and metric.unit != "B":
        return f"+{units.calls(round(value, 1))}"
    return f"+{units.quantity(value, metric.unit)}"


def _rest(shown: Attribution) -> str:
    share = shown.unexplained / shown.added if shown.added > 0 else 0.0
    if not shown.lines:
        return "No line grew clearly. The cost may be rare, in set-up, or in another thread."
    if share > _ALL_EXPLAINED:
        return f"Unexplained: {_growth(shown.unexplained, shown.metric)[1:]}, or {share:.0%}."
    if share < -_ALL_EXPLAINED:
        noise = ", or the profile overstates these" * (shown.metric in (TIME, DEVICE_TIME))
        return f"These add up to {1 - share:.0%} of that: other lines cost less than before{noise}."
    return "These explain all of it." if shown.metric in (TIME, DEVICE_TIME) else ""
