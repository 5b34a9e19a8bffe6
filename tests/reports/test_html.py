import math
from dataclasses import replace

from benchgate.reports.html import run_html
from benchgate.reports.plots import RatioAxis


def test_a_comparison_page_has_verdicts_rounds_explanations_and_environment(pr_run):
    page = run_html(pr_run)
    parts = ["1.960×", "Values of 8 rounds", "why noisy", "aten::copy_", "peak_memory", "H100"]
    assert sorted(parts, key=page.index) == parts


def test_a_run_page_has_failures_results_and_targets(records, plain_run):
    page = run_html(records.on_two_targets(plain_run))
    parts = ["Target h100", "ValueError: no", "3.21 µs", "needs rocm", "Target mi300"]
    assert sorted(parts, key=page.index) == parts


def test_odd_numbers_and_empty_runs_make_a_page(records, pr_run):
    odd = [
        records.comparison("wide", "inconclusive", 1.0, low=0.0, high=math.inf),
        replace(records.comparison("zero", "improved", 1.0, threshold=0.0), ratio=0.0),
        replace(records.comparison("unknown", "inconclusive"), ratio=math.nan),
    ]
    page = run_html(records.pr(odd))
    assert "nan" not in page
    assert "inf%" not in page
    assert "Nothing compared" in run_html(replace(pr_run, shards=()))


def test_a_ratio_past_the_axis_is_an_arrow_and_not_a_dot(pr_run):
    axis = RatioAxis.covering(pr_run.comparisons)
    plot = axis.plot(pr_run.comparisons[4])
    assert (plot.estimate, plot.beyond_left, plot.beyond_right) == (None, False, True)
    assert plot.band[1] - plot.band[0] > 5


def test_a_thousand_cases_make_a_page_of_under_three_megabytes(records):
    run = records.pr([records.comparison(f"c{i}", "unchanged", 1.001) for i in range(1000)])
    page = run_html(run)
    assert page.count('class="plot"') == 1000
    assert len(page.encode()) < 3_000_000


def test_chromium_draws_intervals_against_the_band_and_loads_nothing(pr_run, browser, tmp_path):
    path = tmp_path / "report.html"
    path.write_text(run_html(pr_run), encoding="utf-8")
    requests, complaints = [], []
    with browser.new_page() as page:
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(path.as_uri())

        def edges(name, mark):
            element = page.locator("summary", has_text=name).locator(mark)
            return element.evaluate("e => { const b = e.getBBox(); return [b.x, b.x + b.width] }")

        left, right = edges("steady", ".band")
        assert left < edges("steady", ".interval")[0] < edges("steady", ".interval")[1] < right
        assert edges("slower", ".interval")[0] > right
        assert edges("faster", ".interval")[1] < left
        assert edges("noisy", ".interval")[0] < left < right < edges("noisy", ".interval")[1]

        assert not page.get_by_text("why noisy is so").is_visible()
        page.locator("summary", has_text="noisy").click()
        assert page.get_by_text("why noisy is so").is_visible()

        background = "getComputedStyle(document.body).backgroundColor"
        light = page.evaluate(background)
        page.emulate_media(color_scheme="dark")
        assert page.evaluate(background) != light
        page.set_viewport_size({"width": 400, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 400
    assert (requests, complaints) == ([path.as_uri()], [])
