import io
import sys
import threading

from rich.console import Console

from benchgate.reports.progress import progress_display


def test_a_terminal_is_redrawn_on_each_report_without_a_thread():
    console = Console(file=io.StringIO(), force_terminal=True, _environ={"TERM": "xterm"})
    threads, stdout = set(threading.enumerate()), sys.stdout
    with progress_display(console) as report:
        for done, text in enumerate(["starting", "[/bold] add"]):
            report(text, done, 4 * done)
            assert text in console.file.getvalue()
        assert set(threading.enumerate()) <= threads
        assert sys.stdout is stdout
    assert "━" in console.file.getvalue()


def test_a_log_gets_a_plain_line_every_five_seconds():
    times = iter(range(11))
    console = Console(file=io.StringIO(), force_terminal=False, get_time=lambda: next(times))
    with progress_display(console) as report:
        for done in range(11):
            report("add", done, 10)
    assert console.file.getvalue() == "[0/10] add\n[5/10] add\n[10/10] add\n"
