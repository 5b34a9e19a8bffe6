"""Progress, drawn only when it is reported: a refresh thread would disturb the measurements."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.text import Text

from benchgate.records.run import Progress
from benchgate.reports.text import one_line

_SECONDS_BETWEEN_LINES = 5.0
_BAR_WIDTH = 20


@contextmanager
def progress_display(console: Console) -> Iterator[Progress]:
    """Yield a function that shows progress: as a bar in a terminal, and as lines in a log."""
    if not console.is_interactive:
        yield _line_reporter(console)
        return
    # Do not redirect: that would send a --json document to this console's stream.
    with Live(
        console=console,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as live:
        yield lambda text, done, total: live.update(_bar(text, done, total), refresh=True)


def _bar(text: str, done: int, total: int) -> Text:
    filled = min(_BAR_WIDTH, _BAR_WIDTH * done // total) if total > 0 else 0
    return Text.assemble(
        ("━" * filled, "cyan"),
        ("─" * (_BAR_WIDTH - filled), "dim"),
        " ",
        _line(text, done, total),
        no_wrap=True,
        overflow="ellipsis",
    )


def _line(text: str, done: int, total: int) -> str:
    return f"[{done}/{total}] {one_line(text)}" if total > 0 else one_line(text)


def _line_reporter(console: Console) -> Progress:
    printed_at = -math.inf

    def report(text: str, done: int, total: int) -> None:
        nonlocal printed_at
        now = console.get_time()
        if now - printed_at >= _SECONDS_BETWEEN_LINES:
            printed_at = now
            console.print(Text(_line(text, done, total)), soft_wrap=True)

    return report
