"""A store's history as a static site, which opens from a folder with no server or network.

A page opened from ``file://`` may not fetch, so data comes in scripts that are loaded on demand.
"""

import json
import time
from collections.abc import Iterator
from importlib import resources
from itertools import chain

from plotly.offline import get_plotlyjs  # type: ignore[import-untyped]

from benchgate.history.records import History
from benchgate.reports.history.site.cases import case_data
from benchgate.reports.history.site.overview import overview
from benchgate.reports.history.site.runs import run_data
from benchgate.reports.pages import render_page

_SCRIPTS = ("numbers.js", "chart.js", "site.js")


def site_files(history: History) -> Iterator[tuple[str, bytes]]:
    """Yield each file's relative path and content, with ``index.html`` last."""
    # Mark each file with this build. Files refer to one another by position, so the page must
    # notice if it loads a file of another build.
    build = f"{time.time_ns():x}"
    for name, content in chain(case_data(history), run_data(history)):
        arguments = json.dumps([build, name, content], separators=(",", ":"), allow_nan=False)
        yield f"data/{name}.js", f"receive(...{arguments});\n".encode()
    yield "plotly.min.js", get_plotlyjs().encode()
    scripts = resources.files(__name__) / "scripts"
    yield "site.js", b"\n".join((scripts / name).read_bytes() for name in _SCRIPTS)
    context = {"build": build, "history": history, "overview": overview(history)}
    yield "index.html", render_page("site/index.html.jinja", **context).encode()
