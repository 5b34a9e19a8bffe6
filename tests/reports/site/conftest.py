import os
import shutil
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from benchgate.history.records import (
    Failure,
    History,
    Line,
    Moved,
    Origin,
    Regression,
    Series,
    SeriesChange,
    StoredRun,
)
from benchgate.records.metric import TIME
from benchgate.reports.site import site_files


class Nights:
    """Builds the history of forty nights, with ``text`` wherever the machine's text can go."""

    count = 40

    def __init__(self, text="main"):
        self.text = text
        self.line = Line(text, text, text)
        self.origins = tuple(map(self.origin, range(self.count)))

    @staticmethod
    def commit(night):
        return f"{night:02}c0ffee" * 5

    def origin(self, night):
        when = datetime(2020, 1, 1, tzinfo=UTC) + timedelta(days=night)
        where = (f"run-{night:02}", self.text, when, self.text, self.commit(night), when, False)
        return Origin(*where, *[self.text] * 12)

    def series(self, name, values=None, metric=TIME, changes=(), first=0):
        values = np.array(values or [1e-3] * (self.count - first), dtype=float)
        nights = np.arange(first, first + len(values), dtype=np.int32)
        return Series(
            *(f"{name} {metric.name}", self.line, f"id of {name}", name, f"ops::{name}()", 1),
            *(metric, self.text, "fingerprint", self.text, values, np.full(len(values), 0.0125)),
            *(np.ones_like(nights), nights, np.zeros_like(nights), tuple(changes)),
        )

    def change(self, night, ratio, cause="unconfirmed"):
        commits = (self.commit(night - 1), self.commit(night))
        moved = (Moved("torch", "2.12", self.text),)
        return SeriesChange(night, 1e-3, 1e-3 * ratio, ratio, ratio > 1, *commits, moved, cause)

    def regression(self, series, night, ratio=1.25, closed=None):
        origin = self.origins[night]
        return Regression(
            *("r", self.line, series.id, self.text, series.case_id, series.label, series.token),
            *(series.metric, self.commit(night - 1), origin.commit, 1e-3, 1e-3 * ratio),
            *(ratio, ratio - 0.01, ratio + 0.01, origin.run_id, origin.started_at, "pair"),
            *(f"benchgate bisect {series.name}", closed),
        )

    def history(self, series, regressions=(), failing=()):
        runs = []
        for night, origin in enumerate(self.origins):
            failure = Failure("ops::crash()", self.text, "failed", f"{self.text} raised")
            failures = (failure,) if night in failing else ()
            counts = {"ok": len(series), "failed": len(failures)}
            runs.append(StoredRun(origin.run_id, (origin,), counts, failures))
        return History(tuple(series), self.origins, ("",), tuple(runs), tuple(regressions))


@pytest.fixture(scope="session")
def nights():
    return Nights


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium) as launched,
    ):
        yield launched


@pytest.fixture
def write_site(tmp_path):
    def write(history):
        for path, content in site_files(history):
            (tmp_path / path).parent.mkdir(exist_ok=True)
            (tmp_path / path).write_bytes(content)

    return write


@pytest.fixture
def visit(browser, write_site, tmp_path):
    """Opens a history's site from its folder; it may neither complain nor leave that folder."""
    page = browser.new_page()
    page.set_default_timeout(120_000)
    page.requested, complaints = [], []
    page.on("request", lambda request: page.requested.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)

    def open_site(history):
        write_site(history)
        page.goto((tmp_path / "index.html").as_uri())
        return page

    yield open_site
    page.close()
    assert complaints == []
    assert all(url.startswith(tmp_path.as_uri()) for url in page.requested)
