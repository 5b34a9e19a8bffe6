import math
import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.history.records import History
from benchgate.reports.history.site import site_files
from benchgate.reports.history.site.cases import trend
from benchgate.reports.history.site.overview import overview
from benchgate.reports.history.site.steps import steps_of


def index(history):
    path, content = list(site_files(history))[-1]
    assert path == "index.html"
    return content.decode().partition("<main>")[2]


def test_open_regressions_come_first_and_each_has_its_bisect_command(nights):
    made = nights()
    names = ("old", "mild", "severe", "mended", "vanished")
    old, mild, severe, mended, vanished = (made.series(name) for name in names)
    faster = made.series("faster", changes=[made.change(35, 0.5)])
    regressions = [
        made.regression(vanished, 2),
        made.regression(old, 5),
        made.regression(mended, 9, closed="mended"),
        made.regression(mild, 39, 1.1),
        made.regression(severe, 39, 2.0),
    ]
    page = index(made.history([old, mild, severe, mended, faster], regressions, failing=[39]))
    commands = [f"benchgate bisect {name}" for name in ("severe", "mild", "old", "vanished")]
    parts = ["4 open regressions", *commands, "1 new failure", "main raised", "faster", "mended"]
    assert sorted(parts, key=page.index) == parts
    assert "bisect mended" not in page


@pytest.mark.parametrize(
    ("night", "ratio", "cause", "failing", "tone"),
    [
        (35, 0.5, "unconfirmed", [38], "good"),
        (35, 2.0, "environment", [], "good"),
        (10, 2.0, "unconfirmed", [], "good"),
        (35, 2.0, "unconfirmed", [], "unsure"),
        (35, 0.5, "unconfirmed", [39], "unsure"),
    ],
)
def test_all_is_well_only_with_no_failure_and_no_recent_slowdown(
    nights, night, ratio, cause, failing, tone
):
    made = nights()
    series = made.series("add", changes=[made.change(night, ratio, cause)])
    assert overview(made.history([series], failing=failing)).outcome.tone == tone


def test_a_night_that_skipped_every_case_is_not_well_even_after_a_run_of_edits(nights):
    made = nights()
    history = made.history([made.series("add")])
    *earlier, night, last = history.runs
    edits = replace(last, origins=(replace(last.origins[0], dirty=True),))
    runs = (*earlier, replace(night, counts={"skipped": 1}), edits)
    assert overview(replace(history, runs=runs)).outcome.tone == "unsure"


def test_a_regression_is_marked_once_whether_or_not_the_series_shows_it_yet(nights):
    made = nights()
    series = made.series("add", changes=[made.change(20, 1.3, "code")])
    regressions = [made.regression(series, 20, closed="mended"), made.regression(series, 39)]
    steps = steps_of(made.history([series]), series, regressions)
    assert [(step.index, step.is_open) for step in steps] == [(39, True), (20, False)]


def test_a_history_with_no_series_or_odd_numbers_makes_a_site(nights):
    assert "Nothing compared yet" in index(History((), (), (), ()))
    made = nights()
    from_zero = replace(made.change(1, 2.0), before=0.0, ratio=None, base=None, head=None)
    odd = made.series("odd", [0.0, 1.0, math.nan], changes=[from_zero])
    odd.spreads[:] = [math.nan, math.inf, 0.0]
    assert "nan" not in index(made.history([odd, made.series("zero", [0.0])]))


def test_the_trend_of_an_old_step_reaches_back_to_it(nights):
    series = nights().series("add", [1.0] * 100 + [2.0] * 264 + [1.5])
    assert trend(series) == "z" * 59 + "a"
    assert re.fullmatch("a{5,}z{30,}m", trend(series, 100))


@settings(derandomize=True, deadline=None, max_examples=50)
@given(values=st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=40))
def test_a_trend_keeps_the_order_of_its_values(nights, values):
    letters = trend(nights().series("add", values))
    ordered = [letter for _, letter in sorted(zip(values, letters, strict=True))]
    assert ordered == sorted(ordered)
    assert "a" <= ordered[0] <= ordered[-1] <= "z"


def test_a_history_read_without_a_damaged_file_does_not_pass_for_the_whole(nights):
    made = nights()
    history = replace(made.history([made.series("add")]), unread=("<a>.parquet is damaged",))
    assert overview(history).outcome.tone == "unsure"
    assert "&lt;a&gt;.parquet is damaged" in index(history)
