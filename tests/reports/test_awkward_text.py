"""One set of awkward texts, in every field that a user fills, through every output.

An output passes if it has the shape that it has for tame text. A new export format is found in
``formats``; a new function that prints a run belongs in ``PRINTERS``.
"""

import csv
import io
import json
import re
import sys
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from benchgate.analysis.bisection import Bisection, Probe
from benchgate.cli.export import export, formats
from benchgate.errors import ExitCode, InputError
from benchgate.github.comment import publish_to_github
from benchgate.history.review import Review
from benchgate.kinds.command.exports.run_folder import run_folder
from benchgate.records.case import Case
from benchgate.records.comparison import (
    Attribution,
    CaseNoise,
    Explanation,
    FlameFrame,
    FunctionChange,
    LineChange,
    OperatorChange,
)
from benchgate.records.environment import Gpu, Revision
from benchgate.records.expectation import Check
from benchgate.records.metric import COMPILE_INSTRUCTIONS, TIME, Metric
from benchgate.records.result import Result
from benchgate.records.run import Attempt
from benchgate.reports import terminal
from benchgate.reports.history import bisection
from benchgate.reports.history.review import review_markdown
from benchgate.reports.history.series import print_history
from benchgate.reports.history.site import site_files
from benchgate.reports.html import run_html
from benchgate.store.consolidate import consolidate
from benchgate.store.location import open_store
from benchgate.store.runs import merge, upload

TEXTS = {
    "html": "\"'></script></details><img src=x onerror=f()><a href='x'>&amp;<!--",
    "markdown": "# [a](b) ![c](d) **e** `f` ``` a\\|b | ~~g~~ $h$\n\n---\n1. i",
    "templates": "[red]a[/bold] :smile: {{ 7 * 7 }} {% if %} %{x} %s {0}",
    "github": "@octocat #12 GH-3 https://a.example www.a.example 🐛",
    "workflow": "::error::a\n  ::stop-commands::b ##[error]c",
    "controls": "\x1b[2J\x1b]8;;x\x07\x9b\x00\r\x08\u202e\u2066\u200f\u2028a",
    "surrogates": "a\ud800b\udcff",
    "formula": '=HYPERLINK("x", "y"),;\t\r\n@a',
    "path": "../../../escaped/..",
    "long": "word " * 300 + "x" * 3000,
}
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def saying(records, text):
    """A run in each mode, with a case of each kind that a format looks for."""
    # Parquet has a surrogate spelled out, and a verdict finds its values by the metric's name.
    own = Metric(text.encode(errors="backslashreplace").decode(), text)
    measured = tuple(
        replace(records.measurement(1000, metric), method=text)
        for metric in (TIME, COMPILE_INSTRUCTIONS, own)
    )
    about = dict.fromkeys(["category", "device", "backend", "mode", "description"], text)
    details = about | {"is_dynamic": False, "file": f"{text[:40]}-0", "command": text}
    details["results"] = [{"kernelExecute": 5, "trans_A": text, text: text}]
    kinds = [
        ("function", {text: text}),
        ("compile_time", {}),
        ("command", {"m": text}),
        ("grouped", {"language": text}),
        ("fuser", {"fuser": "no_fuser", "device": text}),
        ("fuser", {"fuser": text, "device": text}),
    ]
    cases = [Case(kind, text, text, params) for kind, params in kinds]
    results = [Result(case, "ok", "head", "", measured, (text,), details) for case in cases]
    failed, skipped = (Case("function", text, text, {"n": n}) for n in (1, 2))
    results += [Result(failed, "failed", reason=text, details={"command": text})]
    results += [Result(skipped, "skipped", reason=text)]
    words = {"reason": text, "warnings": (text,), "reproduce": text}
    comparisons = [
        records.comparison("a", "regressed", 1.2, case=cases[0], metric=own, **words),
        records.comparison("a", "regressed", 1.2, case=cases[1], metric=own, gated=False),
        records.comparison("a", "skipped", case=skipped, escaped=True, **words),
    ]
    moved = (OperatorChange(text, 1, 2, 1e-6, 2e-6),), text, (FunctionChange(text, 1, 2),)
    lines = (Attribution(TIME, 1e-6, (LineChange(text, 1, text, text, True, 1e-6, 2e-6, text),)),)
    flame = (FlameFrame(0, text, text, 1, text, True, 1e-6, 2e-6),)
    explanations = (Explanation(cases[0].id, *moved, lines, flame),)
    for compared in (None, comparisons):
        run = records.run(results, compared, explanations, (text,), text)
        (shard,) = run.shards
        head = shard.environments["head"]
        machine = replace(
            head,
            host=replace(head.host, hostname=text, cpu=text),
            gpus=(Gpu("nvidia", 0, text),),
            revision=Revision("b" * 40, 0, branch=text, repository=text),
        )
        shard = replace(
            shard,
            attempt=Attempt(text[:20]),
            environments=dict.fromkeys(shard.environments, machine),
            checks=(Check(f"{text} row", text, "PASS", 1, 1, 0.1),),
        )
        yield replace(run, shards=(shard,))


def assert_inert_in_a_log(text):
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u200f\u2028-\u202e\u2066-\u2069]", text)
    assert not re.search(r"^\s*::\w|##\[", text, re.MULTILINE)
    text.encode()


def html_shape(text):
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, [*dict(attributes)]))
    parser.handle_endtag = parser.handle_comment = tags.append
    parser.feed(text)
    return tags


def markdown_shape(text):
    assert_inert_in_a_log(text)
    page = MARKDOWN.render(text)
    automatic = r"@octocat|#12|GH-3|:smile:|https://|www\."
    assert not re.search(automatic, re.sub(r'<code>.*?</code>|href="\S*/blob/\S*"', "", page))
    return html_shape(page)


def json_shape(value):
    if isinstance(value, dict | list):
        return [*map(json_shape, value.values() if isinstance(value, dict) else value)]
    return type(value)


def shape(text):
    """Tells a file's syntax from its start, so that a new format needs nothing here."""
    if text.startswith("<!doctype"):
        return html_shape(text)
    if text.startswith("## "):
        return markdown_shape(text)
    if text.startswith(("{\n", '{"', "[\n")):
        return json_shape(json.loads(text))
    rows = list(csv.reader(io.StringIO(text, newline="")))
    assert not [cell for row in rows for cell in row if re.match(r"\s*[=+@-]", cell)]
    return [len(row) for row in rows]


def stored(run, folder):
    store = open_store(str(folder / "store"))
    for shard in run.shards:
        consolidate(run.info, shard, folder / "staged")
        upload(store, run.info, shard.attempt, folder / "staged")
    merge(store, run.info, [shard.attempt for shard in run.shards])
    return store.url


def exported(run, folder):
    """By format, the shape of its file or the number of files in its folder."""
    store = stored(run, folder)
    shapes = {}
    for name, _ in formats():
        export(run.info.id, name, path := folder / "out" / name, store=store)
        shapes[name] = (
            shape(path.read_bytes().decode()) if path.is_file() else len([*path.glob("*")])
        )
    assert {path.name for path in folder.iterdir()} == {"store", "staged", "out"}
    assert {path.name for path in (folder / "out").iterdir()} == set(dict(formats()))
    return shapes


@pytest.fixture(scope="module")
def tame_exports(records, tmp_path_factory):
    return [exported(run, tmp_path_factory.mktemp("tame")) for run in saying(records, "tame")]


@pytest.fixture(params=TEXTS)
def text(request):
    return TEXTS[request.param]


@pytest.mark.slow
def test_every_export_keeps_its_shape(records, text, tame_exports, tmp_path):
    for run, tame in zip(saying(records, text), tame_exports, strict=True):
        for name, found in exported(run, tmp_path / run.info.mode).items():
            assert found == tame[name], name


def test_csv_on_a_terminal_has_its_control_codes_spelled_out(
    records, tmp_path, capsys, monkeypatch
):
    store = stored(next(saying(records, TEXTS["controls"])), tmp_path)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    export("latest", store=store)
    assert_inert_in_a_log(shown := capsys.readouterr().out)
    assert r"\x1b[2J" in shown


@pytest.mark.parametrize("name", [name for name, each in formats() if not each.is_folder])
def test_no_file_mixes_two_targets_without_naming_them(records, name, tmp_path):
    store = stored(records.on_two_targets(next(saying(records, "tame"))), tmp_path)
    export("latest", name, tmp_path / "one", target="mi300", store=store)
    assert "h100" not in (tmp_path / "one").read_text()
    try:
        export("latest", name, tmp_path / "both", store=store)
        text = (tmp_path / "both").read_text()
    except InputError as refusal:
        text = str(refusal)
    assert "h100" in text
    assert "mi300" in text


def test_a_targets_folder_stays_inside_the_export(records, tmp_path):
    run = next(saying(records, "tame"))
    shards = tuple(replace(run.shards[0], attempt=Attempt(name)) for name in ("..", "../a"))
    run = replace(run, shards=shards)
    folders = {
        file.partition("/")[0] for file in run_folder(run, open_store(stored(run, tmp_path)))
    }
    assert len(folders - {"", ".", ".."}) == 2


def print_bisection(console, run):
    worst = run.comparisons[0]
    text = worst.reason
    bisection.print_probe(console, Probe("a", "b", "skipped", text))
    bisection.print_bisection(console, Bisection(worst, (), "b", text, worst, notes=(text,)))
    bisection.print_bisection(console, Bisection(worst, (), reason=text))


def print_noise(console, run):
    rows = [CaseNoise(c.case, c.metric, 1, 0.1, 0.1, "failed", c.reason) for c in run.comparisons]
    terminal.print_noise(console, rows, run.warnings)


PRINTERS = (
    terminal.print_run,
    terminal.print_explanations,
    lambda console, run: terminal.print_comparisons(console, run.comparisons, run.warnings),
    lambda console, run: terminal.print_failures(console, run.results, run.warnings[0]),
    print_noise,
    print_bisection,
)


def test_the_terminal_shows_it_and_obeys_none_of_it(records, text, printed):
    plain, pr = saying(records, text)
    for width in (20, 80):
        outputs = [printed(function, pr, width=width) for function in PRINTERS]
        for output in (*outputs, printed(terminal.print_run, plain, width=width)):
            assert_inert_in_a_log(output.replace("\t", " "))
            if text == TEXTS["templates"]:
                assert text in " ".join(output.split())


def history_saying(nights, text):
    made = nights(text)
    series = made.series(text, metric=Metric(text, text), changes=[made.change(38, 0.5)])
    series = replace(series, case_id="1")
    found = replace(made.regression(series, 39), bisect=text)
    return replace(made.history([series], [found], [39]), unread=(text,))


def site_shape(history):
    """By file name, the shape of the index and of each page that a data file holds."""
    shapes = {}
    for name, content in site_files(history):
        pages = [content.decode()] if name == "index.html" else []
        if name.startswith(("data/cases-", "data/runs-")):
            held = json.loads(content.removeprefix(b"receive(...").removesuffix(b");\n"))[2]
            pages = [case["html"] for case in held["cases"]] if "cases-" in name else held
        shapes[name] = [*map(html_shape, pages[-1:])]
    return shapes


def test_the_history_keeps_its_shape_on_the_site_and_in_a_nights_review(nights, text, printed):
    odd, tame = (history_saying(nights, said) for said in (text, "tame"))
    assert site_shape(odd) == site_shape(tame)
    assert_inert_in_a_log(printed(print_history, odd))
    night, tame_night = (Review("1", *[h.regressions] * 3, h.unread) for h in (odd, tame))
    assert markdown_shape(review_markdown(night)) == markdown_shape(review_markdown(tame_night))


def test_chromium_makes_no_element_of_it_and_shows_it(records, browser):
    def elements(run):
        page.set_content(run_html(run))
        return page.evaluate("[...document.querySelectorAll('*')].map(e => e.tagName)")

    text = TEXTS["html"] + TEXTS["templates"] + TEXTS["controls"] + TEXTS["surrogates"]
    with browser.new_page() as page:
        page.set_default_timeout(120_000)
        for tame, odd in zip(saying(records, "tame"), saying(records, text), strict=True):
            assert elements(tame) == elements(odd)
            assert TEXTS["html"] + TEXTS["templates"] + r"\x1b[2J" in page.inner_text("body")


def test_github_accepts_the_comment_and_the_status(records, text, github):
    for said in (text, "tame"):
        publish_to_github(
            list(saying(records, said))[1],
            repository=github.repository,
            pull_request=github.pull_request,
            commit="b" * 40,
            exit_code=ExitCode.OK,
            token=github.token,
            api_url=github.api_url,
        )
    odd, tame = (comment["body"].partition("\n")[2] for comment in github.comments)
    assert markdown_shape(odd) == markdown_shape(tame)
    status = github.statuses[0]
    assert_inert_in_a_log(f"{status['context']} {status['description']}")
